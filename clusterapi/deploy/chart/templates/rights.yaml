apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "scaletx.metadata" . | nindent 2 }}
{{- if ne .Values.cluster "workload" }}
{{- include "scaletx.role" (dict "root" . "suffix" "machines" "rules" "scaletx.rules.machines" "namespace" .Values.groups.namespace) }}
{{- end }}
{{- if ne .Values.cluster "management" }}
{{- include "scaletx.role" (dict "root" . "suffix" "nodes" "rules" (print "scaletx.rules." .Values.mode) "namespace" "") }}
{{- end }}
{{- if include "scaletx.leaseIsHere" . }}
{{- include "scaletx.role" (dict "root" . "suffix" "lease" "rules" "scaletx.rules.lease" "namespace" (include "scaletx.leaseNamespace" .)) }}
{{- end }}
