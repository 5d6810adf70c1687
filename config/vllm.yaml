# Kimi K3 on your own vLLM, which needs these flags to serve it correctly:
#
#   --trust-remote-code --enable-auto-tool-choice --tool-call-parser kimi_k3 --reasoning-parser kimi_k3
#
# `kvv-probe init` writes a file like this one for your server.
#
#   kvv-probe check --config config/vllm.yaml

interval: 60s

endpoints:
  - name: local
    base_url: http://127.0.0.1:8000/v1  # SGLang listens on port 30000.
    model: moonshotai/Kimi-K3           # As GET /v1/models spells it.
    engine: vllm                        # Or vllm-rust, or sglang. `kvv-probe validate` lists what is known of it.
    think_mode: reasoning_effort        # The spelling that takes effect on all three.
    # api_key_env: VLLM_API_KEY
    # promises: {cache_hits: true}      # With --enable-prefix-caching --enable-prompt-tokens-details

    # Your own hardware has no bill, so longer prompts can be tried too, each once a day.
    # long_context: {sizes: [128000]}
    # budget: {tokens_per_day: 2000000}
