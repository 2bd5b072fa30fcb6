# A scheduler, workers and an S3 server (SeaweedFS) on one machine, in a network with no way in
# or out.
#
#     ./prepare SCANS STATE
#     docker compose up --build --detach
#     docker compose run --rm fsdist ingest oct /scans s3://fsdist/oct --config /etc/fsdist/cluster.toml

name: fsdist

x-confined: &confined
  user: ${FSDIST_USER:?run ./prepare first}
  read_only: true
  tmpfs: ["/tmp:size=1g,mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  pids_limit: 512
  cpus: 1
  mem_limit: 4g

x-fsdist: &fsdist
  <<: *confined
  image: fsdist:0.2.0
  pull_policy: never

x-s3: &s3
  AWS_ENDPOINT_URL: http://s3-server:8333
  AWS_DEFAULT_REGION: us-east-1
  AWS_SHARED_CREDENTIALS_FILE: /run/secrets/aws_credentials
  AWS_EC2_METADATA_DISABLED: "true"

x-scans: &scans
  type: bind
  source: ${FSDIST_SCANS:?run ./prepare first}
  target: /scans
  read_only: true

services:
  s3-server:
    <<: *confined
    image: ${S3_IMAGE:-chrislusf/seaweedfs:4.18}
    entrypoint: [weed, server]
    command:
      - -dir=/data
      # Its inner parts ask for no password, so only S3 listens beyond the container.
      - -ip=127.0.0.1
      - -master.port=9333
      - -volume.port=8080
      - -filer.port=8888
      - -filer.localSocket=/tmp/filer.sock
      - -s3
      - -s3.ip.bind=s3-server
      - -s3.port=8333
      - -s3.port.iceberg=0
      - -s3.localSocket=/tmp/s3.sock
      - -s3.config=/run/secrets/s3_users
      - -master.telemetry=false
      # As many data files as the disk holds, small enough to rewrite soon after any removal.
      - -volume.max=0
      - -master.volumeSizeLimitMB=1024
      - -master.garbageThreshold=0.00001
    secrets: [s3_users]
    volumes:
      - { type: bind, source: "${FSDIST_STATE:?run ./prepare first}/s3", target: /data }
    cpus: 2
    restart: unless-stopped

  bucket:
    <<: *fsdist
    entrypoint: [python, -c]
    command: ["import s3fs; s3fs.S3FileSystem().makedirs('fsdist', exist_ok=True)"]
    environment:
      <<: *s3
      # The server may still be starting.
      AWS_MAX_ATTEMPTS: "10"
    secrets: [aws_credentials]
    depends_on: [s3-server]

  scheduler:
    <<: *fsdist
    build: { context: ../.., dockerfile: deploy/Dockerfile }
    entrypoint: [fsdist, serve, scheduler]
    command:
      - --host=tls://scheduler:8786
      - --tls-ca-file=/run/secrets/ca.crt
      - --tls-cert=/run/secrets/tls.crt
      - --tls-key=/run/secrets/tls.key
    secrets: [ca.crt, tls.crt, tls.key]
    mem_limit: 2g
    restart: unless-stopped

  worker:
    <<: *fsdist
    entrypoint: [fsdist, serve, worker]
    command:
      - tls://scheduler:8786
      - --tls-ca-file=/run/secrets/ca.crt
      - --tls-cert=/run/secrets/tls.crt
      - --tls-key=/run/secrets/tls.key
    environment: *s3
    secrets: [ca.crt, tls.crt, tls.key, aws_credentials]
    volumes: [*scans]
    scale: ${FSDIST_WORKERS:-2}
    depends_on: [scheduler]
    restart: unless-stopped

  # The driver. It starts only with `docker compose run`.
  fsdist:
    <<: *fsdist
    profiles: [driver]
    environment: *s3
    secrets: [ca.crt, tls.crt, tls.key, aws_credentials]
    volumes:
      - *scans
      - { type: bind, source: "${FSDIST_STATE}/results", target: /results }
      - { type: bind, source: ./cluster.toml, target: /etc/fsdist/cluster.toml, read_only: true }
    cpus: 2
    depends_on:
      bucket: { condition: service_completed_successfully }

networks:
  default:
    internal: true

secrets:
  ca.crt: { file: "${FSDIST_STATE}/secrets/ca.crt" }
  tls.crt: { file: "${FSDIST_STATE}/secrets/tls.crt" }
  tls.key: { file: "${FSDIST_STATE}/secrets/tls.key" }
  s3_users: { file: "${FSDIST_STATE}/secrets/s3_users" }
  aws_credentials: { file: "${FSDIST_STATE}/secrets/aws_credentials" }
