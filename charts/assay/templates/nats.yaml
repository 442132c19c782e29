{{- if not .Values.nats.url }}
{{- $self := list . "nats" }}{{ $nats := .Values.nats }}{{ $secret := include "assay.storageSecret" . }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "assay.metadata" $self | nindent 2 }}
data:
  nats.conf: | {{- include "assay.natsConfig" . | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "assay.metadata" $self | nindent 2 }}
spec:
  clusterIP: None
  # The servers must find each other before any is ready.
  publishNotReadyAddresses: true
  selector: {{- include "assay.labels" $self | nindent 4 }}
  ports: [{name: client, port: 4222}, {name: cluster, port: 6222}, {name: monitor, port: 8222}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "assay.metadata" $self | nindent 2 }}
spec:
  serviceName: {{ .Release.Name }}-nats
  replicas: {{ $nats.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "assay.labels" $self | nindent 6 }}
  template:
    metadata:
      labels: {{- include "assay.labels" $self | nindent 8 }}
      annotations: {checksum/config: {{ include "assay.natsConfig" . | sha256sum | quote }}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      securityContext: {{- include "assay.podSecurity" 1000 | nindent 8 }}
      topologySpreadConstraints: {{- include "assay.spread" $self | nindent 8 }}
      containers:
        - name: nats
          image: {{ $nats.image }}
          args: [--config, /config/nats.conf]
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: SECRET, valueFrom: {secretKeyRef: {name: {{ $secret }}, key: ASSAY_NATS_PASSWORD}}}
            - {name: INGRESS_SECRET, valueFrom: {secretKeyRef: {name: {{ $secret }}, key: ASSAY_NATS_INGRESS_PASSWORD}}}
            # The quotes make the server read each as text.
            - {name: PASSWORD, value: '"$(SECRET)"'}
            - {name: INGRESS_PASSWORD, value: '"$(INGRESS_SECRET)"'}
            {{- range until (int $nats.replicas) }}
            - {name: ROUTE_{{ . }}, value: '"nats://route:$(SECRET)@{{ $.Release.Name }}-nats-{{ . }}.{{ include "assay.natsHost" $ }}:6222"'}
            {{- end }}
          ports: [{name: client, containerPort: 4222}, {name: cluster, containerPort: 6222}, {name: monitor, containerPort: 8222}]
          # An upgrade moves on only once this server has caught up on every stream.
          startupProbe: {httpGet: {path: /healthz, port: monitor}, periodSeconds: 3, timeoutSeconds: 5, failureThreshold: 300}
          readinessProbe: {httpGet: {path: "/healthz?js-server-only=true", port: monitor}, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: "/healthz?js-enabled-only=true", port: monitor}, timeoutSeconds: 5, failureThreshold: 6}
          resources: {{ toJson $nats.resources }}
          securityContext: {{- include "assay.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: config, mountPath: /config}
            {{- if $nats.tlsSecret }}
            - {name: tls, mountPath: /tls}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ .Release.Name }}-nats}}
        {{- with $nats.tlsSecret }}
        - {name: tls, secret: {secretName: {{ . }}}}
        {{- end }}
  volumeClaimTemplates: {{- include "assay.claim" $nats.storage | nindent 4 }}
---
{{ include "assay.budget" $self }}
{{- end }}
