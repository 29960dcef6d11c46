apiVersion: 1
providers:
  - name: guard
    type: file
    options:
      path: /etc/grafana/dashboards
