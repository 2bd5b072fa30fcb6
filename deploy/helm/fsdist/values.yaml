image:
  # Build deploy/Dockerfile and push it where your nodes can pull it.
  repository: fsdist
  # By default, the chart's appVersion.
  tag: ""
  pullSecrets: []

tls:
  # A Secret with ca.crt, tls.crt and tls.key, from deploy/make-keys or cert-manager.
  secretName: fsdist-tls

s3:
  # Empty for AWS itself.
  endpoint: ""
  region: us-east-1
  # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, for the workers and the driver...
  secretName: ""
  # ...or a service account that is bound to a cloud role.
  serviceAccountName: ""

# A ReadWriteMany claim, which the workers and the driver see at /data.
dataClaimName: ""
# The numbers of the groups that may read and write it. The chart changes no file's owner or group.
dataGroups: []

scheduler:
  cores: 1
  memory: 2Gi
  scratch: 256Mi

workers:
  replicas: 4
  # For each pod, which runs one worker on each core.
  cores: 2
  memory: 8Gi
  scratch: 4Gi
  nodeSelector: {}
  tolerations: []

driver:
  # The command to run, such as [screen, s3://scans/oct]. With none, no job is made.
  args: []
  # Adds --config. Turn it off for commands that use no workers, such as status and report.
  useCluster: true
  cores: 2
  memory: 8Gi
  scratch: 2Gi
