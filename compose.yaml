# The guard, its log, Prometheus and Grafana. docs/operating.md has the variables to set.
name: guard

services:
  guard:
    build:
      context: .
      args:
        # Models to hold beside the default ones.
        MODELS: ${MODELS:-}
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    restart: unless-stopped
    environment:
      GUARD_UPSTREAM__URL: ${UPSTREAM_URL:?set it to the base URL of your LLM or app}
      GUARD_ADMIN__TOKEN: ${ADMIN_TOKEN:?choose a token for the review page}
      GUARD_STORE__URL: postgresql://guard@postgres/guard
      # Apart from the URL, so that it needs no escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
      # Passed on only if set.
      GUARD_GATE__API_KEY:
      GUARD_JUDGE__API_KEY:
      OTEL_EXPORTER_OTLP_ENDPOINT:
      OTEL_EXPORTER_OTLP_HEADERS:
    volumes:
      - guard:/data
      - ${SETTINGS_FILE:-./config/guard.yaml}:/data/guard.yaml:ro
    ports:
      - ${PROXY_HOST:-127.0.0.1}:8080:8080
      - 127.0.0.1:8081:8081
    extra_hosts:
      - host.docker.internal:host-gateway
    # Time to finish the requests in flight and write the log.
    stop_grace_period: 1m
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: guard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: on a first start, a temporary server answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=guard]
      interval: 2s
      retries: 30

  prometheus:
    image: prom/prometheus:v2.53.4
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yaml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
    volumes:
      - ./config/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports:
      - 127.0.0.1:9090:9090

  grafana:
    image: grafana/grafana:11.6.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for the Grafana user admin}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/guard.json
    volumes:
      - ./config/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./config/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports:
      - 127.0.0.1:3000:3000
    depends_on:
      - prometheus

volumes:
  guard:
  postgres:
  prometheus:
  grafana:
