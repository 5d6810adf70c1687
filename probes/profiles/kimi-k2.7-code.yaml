profile: kimi-k2.7-code
extends: generic
models: [kimi-k2.7-code, kimi-k2p7-code]
context_tokens: 262144
promises:
  tool_choice_required: false  # Only `auto` and `none`.
  fixed_parameters: true
  thinking: true
floors: {tool_call_accuracy: 0.5}
