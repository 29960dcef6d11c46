FROM python:3.11-slim AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/guard/bin:$PATH
# The default build of PyTorch brings gigabytes of GPU libraries.
RUN python -m venv /opt/guard && pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY config config
COPY guard guard
RUN pip install .

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home guard && install -d -o guard -g guard /data
COPY --from=build /opt/guard /opt/guard
ENV PATH=/opt/guard/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    XDG_CACHE_HOME=/data/cache \
    GUARD_SERVER__HOST=0.0.0.0 \
    GUARD_ADMIN__HOST=0.0.0.0
USER 10001
# Holds guard.yaml, the log and the downloaded models.
WORKDIR /data
VOLUME /data
EXPOSE 8080 8081
# The first start downloads and exports the models.
HEALTHCHECK --interval=15s --timeout=5s --start-period=10m \
    CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('GUARD_ADMIN__PORT', 8081)), timeout=4); c.request('GET', '/readyz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["guard"]
CMD ["serve"]
