endpoints: [{name: first, base_url: https://first.invalid/v1, model: kimi-k3}]
alerting:
  slack: {url_env: SECRET_URL}
  webhook: {url_env: SECRET_URL}
  heartbeat: {url_env: SECRET_URL}
