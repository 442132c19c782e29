{{- with .Values.ingress }}{{ if .host }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "assay.metadata" (list $ "public") | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls: [{hosts: [{{ .host | quote }}], secretName: {{ .tlsSecret }}}]
  {{- end }}
  # Metrics are on a port that no Service names.
  rules:
    - host: {{ .host | quote }}
      http:
        paths:
          - {path: /webhook, pathType: Exact, backend: {service: {name: {{ $.Release.Name }}-ingress, port: {name: http}}}}
          {{- if .portal }}
          - {path: /, pathType: Prefix, backend: {service: {name: {{ $.Release.Name }}-portal, port: {name: http}}}}
          {{- end }}
{{- end }}{{ end }}
