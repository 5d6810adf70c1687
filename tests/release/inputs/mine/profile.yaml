# Every key of a profile.
profile: house
extends: kimi-k3
models: [house-model]
context_tokens: 131072
promises: {house_rules: true, vision: false}
values: {greeting: hello}
markup:
  calls: [<house_call>]
  reasoning: [<house_think>]
  other: [<house_end>]
token_tolerance: 1
floors: {tool_call_accuracy: 0.4}
published:
  aime: {as_of: "2026-09-25", by_provider: {House: 0.9}}
trigger_f1_pass_mark: 0.7
