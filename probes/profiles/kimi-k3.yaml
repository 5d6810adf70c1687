profile: kimi-k3
extends: generic
models: [kimi-k3]
context_tokens: 1048576
promises:
  thinking: true
  thinking_effort: true
token_tolerance: 3  # Some engines count the three tokens that open the model's turn.
floors: {tool_call_accuracy: 0.5}
