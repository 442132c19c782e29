{{/* assay.labels takes the root and a component's name. */}}
{{- define "assay.labels" -}}
app.kubernetes.io/name: assay
app.kubernetes.io/instance: {{ (first .).Release.Name }}
{{- with rest . }}
app.kubernetes.io/component: {{ first . }}
{{- end }}
{{- end }}

{{- define "assay.metadata" -}}
name: {{ (first .).Release.Name }}-{{ last . }}
namespace: {{ (first .).Release.Namespace }}
labels: {{- include "assay.labels" . | nindent 2 }}
{{- end }}

{{- define "assay.storageSecret" -}}
{{ .Values.storageSecret | default (printf "%s-storage" .Release.Name) }}
{{- end }}

{{- define "assay.natsHost" -}}
{{ .Release.Name }}-nats.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "assay.podSecurity" -}}
runAsNonRoot: true
runAsUser: {{ . }}
runAsGroup: {{ . }}
fsGroup: {{ . }}
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "assay.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{/* assay.spread keeps a component's pods on different nodes where it can. */}}
{{- define "assay.spread" -}}
- maxSkew: 1
  topologyKey: kubernetes.io/hostname
  whenUnsatisfiable: ScheduleAnyway
  labelSelector:
    matchLabels: {{- include "assay.labels" . | nindent 6 }}
{{- end }}

{{- define "assay.budget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "assay.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "assay.labels" . | nindent 6 }}
{{- end }}

{{- define "assay.claim" -}}
- metadata: {name: data}
  spec:
    accessModes: [ReadWriteOnce]
    {{- with .className }}
    storageClassName: {{ . }}
    {{- end }}
    resources: {requests: {storage: {{ .size }}}}
{{- end }}
