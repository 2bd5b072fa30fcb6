{{- if .Values.driver.args }}
{{- $part := dict "root" . "size" .Values.driver "readsScans" true }}
apiVersion: batch/v1
kind: Job
metadata:
  # A job cannot be changed, so each upgrade makes a new one.
  name: {{ include "fsdist.name" . }}-driver-{{ .Release.Revision }}
  labels: {{- include "fsdist.labels" . | nindent 4 }}
spec:
  # A driver that was evicted or could not run goes on where it stopped.
  backoffLimit: 3
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{ type: DisruptionTarget, status: "True" }]
      # The run finished, but some scans failed. They would fail again.
      - action: FailJob
        onExitCodes: { operator: In, values: [1] }
  template:
    metadata:
      labels: {{- include "fsdist.labels" . | nindent 8 }}
        app.kubernetes.io/component: driver
    spec:
      {{- include "fsdist.pod" $part | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: driver
          command: [fsdist]
          args:
            {{- /* Kubernetes would replace $(NAME) with a variable, which may be a secret. */}}
            {{- range .Values.driver.args }}
            - {{ toString . | replace "$" "$$" | toJson }}
            {{- end }}
            {{- if .Values.driver.useCluster }}
            - --config=/etc/fsdist/cluster.toml
            {{- end }}
          {{- include "fsdist.container" $part | nindent 10 }}
{{- end }}
