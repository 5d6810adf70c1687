{{- if eq .Values.mode "standalone" }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "kvv-probe.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kvv-probe.labels" . | nindent 4 }}
    {{- include "kvv-probe.podLabels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "kvv-probe.podLabels" . | nindent 4 }}
  ports:
    - name: kvv-probe
      port: {{ .Values.port }}
      targetPort: kvv-probe
{{- end }}
