# The pass mark is from github.com/MoonshotAI/K2-Vendor-Verifier.
profile: kimi-k2-thinking
extends: generic
models: [kimi-k2-thinking]
context_tokens: 262144
promises:
  tool_choice_required: false  # Its successors refuse a forced call while they think.
  thinking: true
values: {top_p: 1.0}
floors: {tool_call_accuracy: 0.5}
trigger_f1_pass_mark: 0.73
