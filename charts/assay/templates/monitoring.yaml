{{- $monitoring := .Values.monitoring }}
{{- $labels := merge (include "assay.labels" (list .) | fromYaml) $monitoring.labels }}
{{- $metadata := dict "name" .Release.Name "namespace" .Release.Namespace "labels" $labels }}
{{- if $monitoring.prometheusOperator }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{ toJson $metadata }}
spec:
  selector:
    matchLabels: {{- include "assay.labels" (list .) | nindent 6 }}
  podMetricsEndpoints: [{port: metrics}]
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ toJson $metadata }}
spec: {{- .Files.Get "files/alerts.yml" | nindent 2 }}
{{- end }}
{{- if $monitoring.grafanaDashboard }}
{{- $_ := set $labels "grafana_dashboard" "1" }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ toJson $metadata }}
data:
  assay.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
