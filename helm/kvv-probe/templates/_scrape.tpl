{{/* The endpoint of a PodMonitor or ServiceMonitor, given its section of the values. */}}
{{- define "kvv-probe.scrape" -}}
- port: kvv-probe
  interval: {{ .interval }}
  relabelings:
    - action: replace
      targetLabel: job
      replacement: kvv-probe
    {{- with .relabelings }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- with .metricRelabelings }}
  metricRelabelings: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
