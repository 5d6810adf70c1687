{{- $config := deepCopy .Values.config }}
{{- if and (eq .Values.mode "sidecar") (not $config.endpoints) }}
{{- $name := printf "%s.%s" .Release.Name .Release.Namespace | trunc 100 }}
{{- $_ := set $config "endpoints" (list (merge (deepCopy .Values.sidecar.endpoint) (dict "name" $name))) }}
{{- end }}
{{- if .Values.baselines.enabled }}
{{- $file := printf "/etc/kvv-probe/baselines/%s" .Values.baselines.key }}
{{- $_ := set $config "detection" (set ($config.detection | default dict) "pinned_baselines" $file) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "kvv-probe.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kvv-probe.labels" . | nindent 4 }}
data:
  config.yaml: | {{- toYaml $config | nindent 4 }}
