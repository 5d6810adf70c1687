# A sidecar for a vLLM that is already running, with paging through kube-prometheus-stack.
sidecar:
  endpoint:
    name: kimi-k3
    base_url: http://127.0.0.1:8000/v1
    model: moonshotai/Kimi-K3
    engine: vllm
    think_mode: reasoning_effort

podMonitor: {enabled: true, labels: {release: kube-prometheus-stack}}
prometheusRule: {enabled: true, labels: {release: kube-prometheus-stack}}
dashboards: {enabled: true}
