# Hosted providers, paging PagerDuty directly. The Secret kvv-probe-keys holds the three keys.
mode: standalone
secrets: [kvv-probe-keys]

config:
  endpoints:
    - name: moonshot
      base_url: https://api.moonshot.ai/v1
      model: kimi-k3
      api_key_file: /etc/kvv-probe/secrets/kvv-probe-keys/moonshot
    - name: openrouter
      base_url: https://openrouter.ai/api/v1
      model: moonshotai/kimi-k3
      provider: moonshotai
      api_key_file: /etc/kvv-probe/secrets/kvv-probe-keys/openrouter
  alerting:
    pagerduty:
      routing_key_file: /etc/kvv-probe/secrets/kvv-probe-keys/pagerduty

serviceMonitor: {enabled: true, labels: {release: kube-prometheus-stack}}
dashboards: {enabled: true}
