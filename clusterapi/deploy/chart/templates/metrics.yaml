{{- if and (not .Values.rightsOnly) (include "scaletx.metrics" .) }}
{{- $ports := ternary (list "metrics" "core-metrics") (list "metrics") (eq .Values.mode "cluster-autoscaler") }}
apiVersion: v1
kind: Service
metadata:
  {{- include "scaletx.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "scaletx.selector" . | nindent 4 }}
  ports:
    {{- range $ports }}
    - {name: {{ . }}, port: {{ ternary 8087 8085 (eq . "metrics") }}}
    {{- end }}
{{- with .Values.metrics.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "scaletx.metadata" $ | nindent 2 }}
    {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "scaletx.selector" $ | nindent 6 }}
  endpoints:
    {{- range $ports }}
    - {port: {{ . }}, interval: {{ $.Values.metrics.serviceMonitor.interval }}}
    {{- end }}
{{- end }}
{{- end }}
{{- with .Values.metrics.prometheusRule }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "scaletx.metadata" $ | nindent 2 }}
    {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- $.Files.Get "monitoring/alerts.yaml" | trim | nindent 2 }}
{{- end }}
{{- end }}
{{- with .Values.metrics.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "scaletx.name" $ }}-dashboard
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "scaletx.labels" $ | nindent 4 }}
    {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  scaletx.json: {{ $.Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
{{- end }}
{{- end }}
