# The pass mark is from github.com/MoonshotAI/K2-Vendor-Verifier.
profile: kimi-k2-thinking
extends: kimi-family
models: [kimi-k2-thinking]
max_tokens: 16384  # It has no effort control, so Moonshot advises a cap of 16,000 or more.
timeout: 10m
promises:
  tool_choice_required: false  # Its successors refuse a forced call while they think.
  thinking: true
values: {top_p: 1.0}
trigger_f1_pass_mark: 0.73
