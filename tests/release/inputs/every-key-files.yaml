endpoints: [{name: first, base_url: https://first.invalid/v1, model: kimi-k3}]
alerting:
  pagerduty: {routing_key_file: secret, url: https://pager.invalid/v2/enqueue}
  alertmanager: {urls: [http://one.invalid:9093, http://two.invalid:9093]}
  slack: {url_file: secret-url}
  webhook: {url_file: secret-url}
  heartbeat: {url_file: secret-url}
web: {token_file: secret}
