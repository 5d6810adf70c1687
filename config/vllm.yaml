# Kimi K3 on your own vLLM or SGLang. vLLM needs these flags to serve it correctly:
#
#   --trust-remote-code --enable-auto-tool-choice --tool-call-parser kimi_k3 --reasoning-parser kimi_k3
#
#   kvv-probe check --config config/vllm.yaml

interval: 60s

endpoints:
  - name: local
    base_url: http://127.0.0.1:8000/v1  # SGLang listens on port 30000.
    model: moonshotai/Kimi-K3           # As GET /v1/models spells it.
    # api_key_env: VLLM_API_KEY
    think_mode: opensource              # vLLM accepts a top-level `thinking` object and ignores it.

    # What a stock engine does differently. A waived probe is `skipped`; delete a line if yours keeps it.
    promises:
      fixed_parameters: false    # Any temperature, top_p, penalty or n is accepted.
      request_validation: false  # So are some malformed tools and formats.
      stop_sequences: false      # A stop sequence that comes up in the reasoning can end the reply.
      format_with_tools: false   # A JSON response_format can keep the model from calling a tool.
      thinking_off: true         # Both engines can do this, which hosted K3 cannot.
      # cache_hits: true         # vLLM: --enable-prefix-caching --enable-prompt-tokens-details

    # Your own hardware has no bill, so longer prompts can be tried too, each once a day.
    # long_context: {sizes: [128000]}
    # budget: {tokens_per_day: 2000000}
