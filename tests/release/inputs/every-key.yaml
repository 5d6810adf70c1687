# With the two files beside it, which hold the keys that exclude these, every key of a config. It is never run.
listen: 127.0.0.1:9817
state_dir: state
interval: 90s
packs: [mine]
kvv_cases: {prompt_tokens: [tokens.jsonl], schemas: [validator_cases]}
reference: first
endpoints:
  - name: first
    base_url: https://first.invalid/v1
    model: house-model
    api_key_env: SECRET
    profile: house
    think_mode: opensource
    timeout: 3m
    suites: [mine, long_context, kvv_prompt_tokens]
    budget: {tokens_per_day: 2000000, cost_per_day: 5}
    prices: {input: 3, output: 15}
    promises: {fixed_parameters: false}
    probes:
      "mine.never.*": {skip: true}
      "mine.echo.*": {max_tokens: 4096, request: {user: canary}}
    floors: {tool_call_accuracy: null, text_output: 0.8}
    long_context: {sizes: [32000], every: 7d}
    benchmarks:
      generated: true
      sample: {aime: 6h, beam: 1d}
      tokens_per_day: 3000000
      timeout: 1h
      max_tokens: 32768
      data: {aime: aime}
      judge:
        base_url: https://judge.invalid/v1
        model: judge
        api_key_env: SECRET
        extra_body: {temperature: 0}
        ca_file: ca.pem
        proxy: http://proxy.invalid:3128
      commands:
        deepswe: {cron: 0 3 * * sun, run: [pier, run], results: jobs, timeout: 12h}
    replay:
      file: traffic.jsonl
      reference_results: reference.jsonl
      every: 30m
      max_tokens: 8192
      timeout: 5m
      tokens_per_day: 400000
      quote_in_logs: true
    fingerprint: false
    headers: {X-Team: agents}
    headers_env: {X-Gateway-Key: SECRET}
    extra_body: {metadata: {purpose: canary}}
    ca_file: ca.pem
    proxy: http://proxy.invalid:3128
  - name: second
    base_url: https://second.invalid/v1
    model: moonshotai/kimi-k3
    api_key_file: secret
    gateway: openrouter
    provider: together
    benchmarks:
      judge: {base_url: https://judge.invalid/v1, model: judge, api_key_file: secret}
detection:
  probes_per_false_page: 100000
  startup_grace: 2h
  pinned_baselines: baselines.json
  severity: {regression: error, unavailable: warning, account: warning, shift: info, nonconforming: warning}
alerting:
  pagerduty: {routing_key_env: ROUTING_KEY, url: https://pager.invalid/v2/enqueue, min_severity: critical}
  alertmanager: {url: http://alertmanager.invalid:9093, labels: {team: inference}, min_severity: error}
  slack: {url: https://slack.invalid/hook, min_severity: warning}
  webhook: {url: https://webhook.invalid/hook, min_severity: warning}
  heartbeat: {url: https://heartbeat.invalid/ping, every: 5m}
  runbook_url: https://wiki.invalid/runbook
retention: {max_age: 14d, max_megabytes: 256}
web: {public_url: https://probe.invalid, token_env: SECRET}
