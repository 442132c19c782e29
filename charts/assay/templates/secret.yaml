{{- if not .Values.storageSecret }}
{{- if or .Values.nats.url .Values.qdrant.url }}
{{- fail "an external NATS or Qdrant needs storageSecret, with the passwords and the key" }}
{{- end }}
{{- $existing := (lookup "v1" "Secret" .Release.Namespace (include "assay.storageSecret" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata: {{- include "assay.metadata" (list . "storage") | nindent 2 }}
data:
  {{- range list "ASSAY_NATS_PASSWORD" "ASSAY_NATS_INGRESS_PASSWORD" "ASSAY_QDRANT_API_KEY" }}
  {{ . }}: {{ get $existing . | default (randAlpha 40 | b64enc) }}
  {{- end }}
{{- end }}
