# One image for the driver, the scheduler and the workers. From the project's root:
#
#     docker build -f deploy/Dockerfile -t fsdist:0.2.0 .

FROM python:3.12-slim AS build
# For example "[s3,deep]".
ARG EXTRAS="[s3,dicom]"
WORKDIR /source
COPY pyproject.toml README.md ./
COPY fsdist fsdist
RUN python -m venv /opt/fsdist && /opt/fsdist/bin/pip install --no-cache-dir ".${EXTRAS}"

FROM python:3.12-slim
COPY --from=build /opt/fsdist /opt/fsdist
# Caches go to /tmp, so the rest can be read-only. USER names a user that /etc/passwd lacks.
# Compiled kernels need a folder with the sticky bit, which a pod's /tmp lacks.
ENV PATH=/opt/fsdist/bin:$PATH \
    HOME=/tmp \
    USER=fsdist \
    NUMBA_CACHE_DIR=/dev/shm \
    PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /tmp
ENTRYPOINT ["fsdist"]
CMD ["--help"]
