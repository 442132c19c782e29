{{- define "assay.natsConfig" -}}
{{- $nats := .Values.nats -}}
{{- $tls := `tls { cert_file: /tls/tls.crt, key_file: /tls/tls.key, ca_file: /tls/ca.crt }` -}}
server_name: $POD
http_port: 8222
jetstream { store_dir: /data, sync_interval: always }
{{- if $nats.tlsSecret }}
{{ $tls }}
{{- end }}
authorization {
  users: [
    { user: {{ $nats.user | quote }}, password: $PASSWORD }
    # The one role that faces the internet can add events, and read nothing that is stored.
    { user: {{ $nats.ingressUser | quote }}, password: $INGRESS_PASSWORD, permissions: {
      subscribe: ["_INBOX_{{ $nats.ingressUser }}.>"]
      publish: [
        "assay.events", "$JS.API.INFO", "$JS.API.STREAM.INFO.*", "$JS.API.STREAM.MSG.GET.KV_assay_format"
      ]
    } }
  ]
}
{{- if gt (int $nats.replicas) 1 }}
cluster {
  name: assay
  port: 6222
  no_advertise: true
  authorization { user: route, password: $PASSWORD }
  {{- if $nats.tlsSecret }}
  {{ $tls }}
  {{- end }}
  routes: [{{ range until (int $nats.replicas) }} $ROUTE_{{ . }},{{ end }} ]
}
{{- end }}
{{- end }}
