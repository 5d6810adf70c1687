profile: kimi-k2.7-code
extends: kimi-family
models: [kimi-k2.7-code, kimi-k2p7-code]
max_tokens: 16384  # It has no effort control, so Moonshot advises a cap of 16,000 or more.
timeout: 10m
promises:
  tool_choice_required: false  # Only `auto` and `none`.
  fixed_parameters: true
  vision: true
  thinking: true
