{{- $part := dict "root" . "size" .Values.workers "readsScans" true }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "fsdist.name" . }}-worker
  labels: {{- include "fsdist.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.workers.replicas }}
  # A run refuses workers of another version, so old and new ones must not mix.
  strategy: { type: Recreate }
  selector:
    matchLabels: {{- include "fsdist.labels" . | nindent 6 }}
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels: {{- include "fsdist.labels" . | nindent 8 }}
        app.kubernetes.io/component: worker
    spec:
      {{- include "fsdist.pod" $part | nindent 6 }}
      nodeSelector: {{ toJson .Values.workers.nodeSelector }}
      tolerations: {{ toJson .Values.workers.tolerations }}
      containers:
        - name: worker
          command: [fsdist, serve, worker]
          args:
            - {{ include "fsdist.address" . }}
            - --nworkers={{ .Values.workers.cores }}
            {{- include "fsdist.tlsArguments" . | nindent 12 }}
          {{- include "fsdist.container" $part | nindent 10 }}
