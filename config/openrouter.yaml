# Kimi K3 through OpenRouter. Always name a provider: unpinned, the results mix hosts.
#
#   export OPENROUTER_API_KEY=...
#   kvv-probe check --config config/openrouter.yaml

interval: 60s

endpoints:
  # One provider, with fallbacks and the response cache off. A reply that names another host fails.
  - &openrouter
    name: openrouter-moonshot
    base_url: https://openrouter.ai/api/v1
    model: moonshotai/kimi-k3
    api_key_env: OPENROUTER_API_KEY
    provider: moonshotai
    budget: {tokens_per_day: 1000000}

    # The gateway rewrites requests, and some hosts behind it run stock engines.
    # A waived probe is `skipped`; delete a line if your provider keeps the promise.
    promises:
      fixed_parameters: false        # Sampling values may be accepted, or dropped on the way.
      request_validation: false      # The gateway validates by its own rules.
      dynamic_tools: false           # `tools` on a message is a K3 extension.
      known_token_counts: false      # Effort and formats are translated. Counts are still compared.
      images_in_tool_results: false
      parallel_flag: false           # A host may ignore a field that it lacks.
      stop_sequences: false          # A stop sequence that comes up in the reasoning can end the reply.
      format_with_tools: false       # A JSON response_format can keep the model from calling a tool.
    probes:
      agent_loop.many_tools.128: {skip: true}  # Single probes are waived by id: hosts limit tool lists.

  # Every provider of the model, one endpoint each, following OpenRouter's list. They share this budget.
  - <<: *openrouter
    name: openrouter
    provider: "*"
    budget: {tokens_per_day: 10000000}
