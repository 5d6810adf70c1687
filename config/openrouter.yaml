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
    gateway: openrouter   # Implied by the host. `kvv-probe validate` lists what is known of it.
    provider: moonshotai  # Parameters that it does not list are not probed, and its listed prices are used.
    budget: {tokens_per_day: 1000000}

  # Every provider of the model, one endpoint each, following OpenRouter's list. They share this budget.
  - <<: *openrouter
    name: openrouter
    provider: "*"
    budget: {tokens_per_day: 10000000}
