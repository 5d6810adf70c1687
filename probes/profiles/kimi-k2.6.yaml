profile: kimi-k2.6
extends: kimi-family
models: [kimi-k2.6, kimi-k2.5, kimi-k2p6, kimi-k2p5]
max_tokens: 16384  # It has no effort control, so Moonshot advises a cap of 16,000 or more.
timeout: 10m
promises:
  tool_choice_required: false  # Moonshot refuses a forced call while the model thinks.
  fixed_parameters: true
  vision: true
  thinking: true
  thinking_off: true
