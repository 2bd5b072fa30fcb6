apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "fsdist.name" . }}-cluster
  labels: {{- include "fsdist.labels" . | nindent 4 }}
data:
  cluster.toml: |
    [scheduler]
    address = "{{ include "fsdist.address" . }}"
    # The other pods may be waiting for a node or for their image.
    connect_seconds = 300
    wait_seconds = 1800

    [scheduler.tls]
    ca = "/run/secrets/tls/ca.crt"
    certificate = "/run/secrets/tls/tls.crt"
    key = "/run/secrets/tls/tls.key"
