# A scheduler, workers and MinIO on one machine, in a network with no way in or out.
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
  image: fsdist:0.1.0
  pull_policy: never

x-s3: &s3
  AWS_ENDPOINT_URL: http://minio:9000
  AWS_DEFAULT_REGION: us-east-1
  AWS_SHARED_CREDENTIALS_FILE: /run/secrets/aws_credentials
  AWS_EC2_METADATA_DISABLED: "true"

x-scans: &scans
  type: bind
  source: ${FSDIST_SCANS:?run ./prepare first}
  target: /scans
  read_only: true

services:
  minio:
    <<: *confined
    image: ${MINIO_IMAGE:-minio/minio:RELEASE.2025-01-20T14-49-07Z}
    entrypoint: [minio]
    command: [server, /data, --address, "minio:9000", --quiet]
    environment:
      HOME: /tmp
      MINIO_ROOT_USER_FILE: /run/secrets/s3_key
      MINIO_ROOT_PASSWORD_FILE: /run/secrets/s3_secret
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
      MINIO_CALLHOME_ENABLE: "off"
    secrets: [s3_key, s3_secret]
    volumes:
      - { type: bind, source: "${FSDIST_STATE:?run ./prepare first}/minio", target: /data }
    cpus: 2
    restart: unless-stopped

  bucket:
    <<: *fsdist
    entrypoint: [python, -c]
    command: ["import s3fs; s3fs.S3FileSystem().makedirs('fsdist', exist_ok=True)"]
    environment:
      <<: *s3
      # MinIO may still be starting.
      AWS_MAX_ATTEMPTS: "10"
    secrets: [aws_credentials]
    depends_on: [minio]

  scheduler:
    <<: *fsdist
    build: { context: ../.., dockerfile: deploy/Dockerfile }
    entrypoint: [python, -m, fsdist.runtime.cluster.serve, scheduler]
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
    entrypoint: [python, -m, fsdist.runtime.cluster.serve, worker]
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
  s3_key: { file: "${FSDIST_STATE}/secrets/s3_key" }
  s3_secret: { file: "${FSDIST_STATE}/secrets/s3_secret" }
  aws_credentials: { file: "${FSDIST_STATE}/secrets/aws_credentials" }
