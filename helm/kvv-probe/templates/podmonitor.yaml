{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "kvv-probe.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kvv-probe.labels" . | nindent 4 }}
    {{- with .Values.podMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels: {{- include "kvv-probe.podLabels" . | nindent 6 }}
  podMetricsEndpoints: {{- include "kvv-probe.scrape" .Values.podMonitor | nindent 4 }}
{{- end }}
