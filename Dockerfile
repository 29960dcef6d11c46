# Any Debian-like image with Python 3.11 or newer, in which pip may install packages.
ARG BASE=python:3.11-slim

FROM $BASE AS source
ENV PIP_NO_CACHE_DIR=1 UV_NO_CACHE=1
RUN pip install "uv>=0.10"
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY config config
COPY guard guard

# Only the export to ONNX needs PyTorch, so it stays in this stage.
FROM source AS models
# How uv finds PyTorch's CPU build. With a mirror, for example: "--find-links URL torch==2.13.0+cpu".
ARG TORCH="--torch-backend cpu"
RUN uv pip install --system $TORCH . && uv pip freeze --system --exclude rag-guard > /versions.txt
# Hub names of any models to hold beside the default ones, with spaces between.
ARG MODELS=""
# The downloads stay out of /opt/models, since only their exports are ever read.
RUN XDG_CACHE_HOME=/opt/models HF_HOME=/tmp/hub guard prepare $MODELS && rm -rf /tmp/hub

FROM source AS build
# The versions that made the exports. Without the excluded packages' bounds, others would be chosen.
COPY --from=models /versions.txt /versions.txt
# Compiled now, because a read-only file system would have it compiled at every start.
RUN uv venv /opt/guard && uv pip install --python /opt/guard --compile-bytecode \
    --constraints /versions.txt --excludes config/image-excludes.txt .

FROM $BASE
RUN useradd --uid 10001 guard && install -d -o guard -g guard /data
COPY --from=models /opt/models /opt/models
COPY --from=build /opt/guard /opt/guard
ENV PATH=/opt/guard/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    XDG_CACHE_HOME=/opt/models \
    HF_HUB_OFFLINE=1 \
    HOME=/tmp \
    GUARD_SERVER__HOST=0.0.0.0 \
    GUARD_ADMIN__HOST=0.0.0.0
USER 10001
# Holds guard.yaml, and the log if that is SQLite. Nothing else is written, except to /tmp.
WORKDIR /data
VOLUME /data
EXPOSE 8080 8081
HEALTHCHECK --interval=15s --timeout=5s --start-period=2m \
    CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('GUARD_ADMIN__PORT', 8081)), timeout=4); c.request('GET', '/readyz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["guard"]
CMD ["serve"]
