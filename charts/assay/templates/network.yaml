{{- if .Values.networkPolicy.enabled }}
{{- $everyRole := keys .Values.roles | sortAlpha }}
{{- $rules := list
  (dict "name" "public" "to" (list "ingress" "portal") "port" 8080)
  (dict "name" "metrics" "to" $everyRole "port" 9090 "namespace" .Values.monitoring.namespace)
  (dict "name" "nats" "to" (list "nats") "port" 4222 "from" $everyRole)
  (dict "name" "nats-cluster" "to" (list "nats") "port" 6222 "from" (list "nats"))
  (dict "name" "qdrant" "to" (list "qdrant") "port" 6334 "from" (list "indexer" "reviewer" "responder" "portal")) }}
{{- if .Values.keda.enabled }}
{{- $rules = append $rules (dict "name" "nats-monitor" "to" (list "nats") "port" 8222 "namespace" .Values.keda.namespace) }}
{{- end }}
{{- /* Each pod is under some rule, and so takes no other connection. */}}
{{- range $rules }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "assay.metadata" (list $ .name) | nindent 2 }}
spec:
  policyTypes: [Ingress]
  podSelector:
    matchLabels: {{- include "assay.labels" (list $) | nindent 6 }}
    matchExpressions: [{key: app.kubernetes.io/component, operator: In, values: {{ toJson .to }}}]
  ingress:
    - ports: [{port: {{ .port }}}]
      {{- if .namespace }}
      from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ .namespace }}}}}]
      {{- else if .from }}
      from:
        - podSelector:
            matchLabels: {{- include "assay.labels" (list $) | nindent 14 }}
            matchExpressions: [{key: app.kubernetes.io/component, operator: In, values: {{ toJson .from }}}]
      {{- end }}
{{- end }}
{{- end }}
