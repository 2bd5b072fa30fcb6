# A scheduler or worker runs any code that it is sent. Only this release's pods may reach them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "fsdist.name" . }}-closed
  labels: {{- include "fsdist.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "fsdist.labels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "fsdist.labels" . | nindent 14 }}
