# Shows that a sidecar's image can be pulled and its config loads, or that every shard is probing.
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "kvv-probe.fullname" . }}-test
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kvv-probe.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  restartPolicy: Never
  {{- include "kvv-probe.podSettings" . | nindent 2 }}
  containers:
    - name: test
      {{- if eq .Values.mode "sidecar" }}
      args: [validate]
      {{- else }}
      {{- $name := include "kvv-probe.fullname" . }}
      command:
        - python
        - -c
        - |
          import sys, urllib.request
          direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
          for url in sys.argv[1:]:
              print(url, flush=True)
              direct.open(url, timeout=10)
      args:
        {{- range until (int .Values.standalone.shards) }}
        - http://{{ $name }}-{{ . }}.{{ $name }}:{{ $.Values.port }}/readyz
        {{- end }}
      {{- end }}
      {{- include "kvv-probe.runtime" . | nindent 6 }}
  volumes: {{- include "kvv-probe.volumes" . | nindent 4 }}
