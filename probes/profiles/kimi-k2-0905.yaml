# Scores and the pass mark are from github.com/MoonshotAI/K2-Vendor-Verifier.
profile: kimi-k2-0905
extends: kimi-family
models: [kimi-k2-0905, kimi-k2-instruct-0905]
values: {temperature: 0.6, top_p: 1.0}
published:
  k2vv_schema_accuracy:
    as_of: 2025-11
    by_provider: {Moonshot: 1.0, Nebius: 0.8447, vLLM: 0.76, SGLang: 0.7313, Together: 0.7196}
trigger_f1_pass_mark: 0.8
