{{- $part := dict "root" . "size" .Values.scheduler "readsScans" false }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "fsdist.name" . }}-scheduler
  labels: {{- include "fsdist.labels" . | nindent 4 }}
spec:
  replicas: 1
  # Two schedulers at once would split the workers between them.
  strategy: { type: Recreate }
  selector:
    matchLabels: {{- include "fsdist.labels" . | nindent 6 }}
      app.kubernetes.io/component: scheduler
  template:
    metadata:
      labels: {{- include "fsdist.labels" . | nindent 8 }}
        app.kubernetes.io/component: scheduler
    spec:
      {{- include "fsdist.pod" $part | nindent 6 }}
      containers:
        - name: scheduler
          command: [fsdist, serve, scheduler]
          args:
            - --protocol=tls
            - --host=$(POD_IP)
            - --port=8786
            {{- include "fsdist.tlsArguments" . | nindent 12 }}
          ports:
            - { name: tls, containerPort: 8786 }
          startupProbe:
            tcpSocket: { port: tls }
            periodSeconds: 2
            failureThreshold: 60
          {{- include "fsdist.container" $part | nindent 10 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "fsdist.name" . }}-scheduler
  labels: {{- include "fsdist.labels" . | nindent 4 }}
spec:
  type: ClusterIP
  selector: {{- include "fsdist.labels" . | nindent 4 }}
    app.kubernetes.io/component: scheduler
  ports:
    - { name: tls, port: 8786, targetPort: tls }
