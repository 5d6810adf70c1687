apiVersion: v2
name: vllm-k3
description: Kimi K3 on vLLM, with kvv-probe beside it
version: 0.1.0
dependencies:
  - name: kvv-probe
    version: ">=0.1.0"
    repository: file://../../kvv-probe
