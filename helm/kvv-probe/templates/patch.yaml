{{- if eq .Values.mode "sidecar" }}
{{- if and .Values.sidecar.native (semverCompare "<1.29.0-0" .Capabilities.KubeVersion.Version) }}
{{- fail "native sidecars need Kubernetes 1.29; set sidecar.native to false" }}
{{- end }}
{{- $list := .Values.sidecar.native | ternary "initContainers" "containers" }}
# Strategic merge patches for a Deployment, StatefulSet or DaemonSet that another chart owns.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "kvv-probe.fullname" . }}-patch
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kvv-probe.labels" . | nindent 4 }}
data:
  add: |
    spec:
      template:
        metadata:
          labels: {{- include "kvv-probe.podLabels" . | nindent 12 }}
        spec:
          {{- with .Values.imagePullSecrets }}
          imagePullSecrets: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{ $list }}:
            {{- if and (not .Values.sidecar.native) .Values.sidecar.modelContainer }}
            - name: {{ .Values.sidecar.modelContainer | quote }}
            {{- end }}
            {{- include "kvv-probe.sidecar" . | nindent 12 }}
          volumes: {{- include "kvv-probe.volumes" . | nindent 12 }}
  remove: |
    spec:
      template:
        metadata:
          labels:
            kvv-probe/instance: null
        spec:
          {{ $list }}:
            - {name: kvv-probe, $patch: delete}
          volumes:
            {{- range include "kvv-probe.volumes" . | fromYamlArray }}
            - {name: {{ .name }}, $patch: delete}
            {{- end }}
{{- end }}
