{{- define "scaletx.name" -}}
{{- ternary .Release.Name (printf "%s-scaletx" .Release.Name) (contains "scaletx" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "scaletx.selector" -}}
app.kubernetes.io/name: scaletx
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "scaletx.labels" -}}
{{ include "scaletx.selector" . }}
app.kubernetes.io/component: {{ .Values.mode }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "scaletx.metadata" -}}
name: {{ include "scaletx.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "scaletx.labels" . | nindent 2 }}
{{- end }}

{{- define "scaletx.apiGroup" -}}
{{- get (dict "cluster-api" "cluster.x-k8s.io" "kubermatic" "cluster.k8s.io" "openshift" "machine.openshift.io") .Values.platform -}}
{{- end }}

{{/* The autoscalers keep their Lease beside the Nodes, and recovery beside the Machines. This is empty if that is the other cluster. */}}
{{- define "scaletx.leaseIsHere" -}}
{{- if ne .Values.cluster (ternary "workload" "management" (eq .Values.mode "recover")) }}true{{ end -}}
{{- end }}

{{/* Another cluster than the pod's may lack the release's namespace. */}}
{{- define "scaletx.leaseNamespace" -}}
{{- $local := and (include "scaletx.leaseIsHere" .) (not .Values.rightsOnly) }}
{{- .Values.leaseNamespace | default (ternary "kube-system" .Release.Namespace (empty $local)) -}}
{{- end }}

{{- define "scaletx.lease" -}}
{{- $own := list (include "scaletx.name" .) .Values.groups.namespace .Values.groups.clusterName | compact | join "." }}
{{- get (dict "cluster-autoscaler" "cluster-autoscaler" "karpenter" "karpenter-leader-election" "recover" $own) .Values.mode -}}
{{- end }}

{{/* YAML reads a bare on or off as a boolean. */}}
{{- define "scaletx.recovery" -}}
{{- if kindIs "bool" .Values.recovery }}{{ ternary "on" "off" .Values.recovery }}{{ else }}{{ .Values.recovery }}{{ end -}}
{{- end }}

{{/* This is empty unless metrics are asked for. A ServiceMonitor, alerts or a dashboard ask for them too. */}}
{{- define "scaletx.metrics" -}}
{{- with .Values.metrics }}{{ if or .enabled .serviceMonitor.enabled .prometheusRule.enabled .dashboard.enabled }}true{{ end }}{{ end -}}
{{- end }}

{{/* A role and its binding, from root, suffix, rules and namespace. With no namespace they are the cluster's. */}}
{{- define "scaletx.role" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $name := printf "%s:%s:%s" .root.Release.Namespace (include "scaletx.name" .root) .suffix }}
{{- range $binding := list false true }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}{{ if $binding }}Binding{{ end }}
metadata:
  name: {{ $name | quote }}
  {{- with $.namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    {{- include "scaletx.labels" $.root | nindent 4 }}
{{- if $binding }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "scaletx.name" $.root }}, namespace: {{ $.root.Release.Namespace | quote }}}
{{- else }}
rules:
  {{- include $.rules $.root | trim | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
