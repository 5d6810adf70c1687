profile: kimi-k2.6
extends: generic
models: [kimi-k2.6, kimi-k2.5, kimi-k2p6, kimi-k2p5]
context_tokens: 262144
promises:
  tool_choice_required: false  # Moonshot refuses a forced call while the model thinks.
  fixed_parameters: true
  vision: true
  thinking: true
  thinking_off: true
floors: {tool_call_accuracy: 0.5}
