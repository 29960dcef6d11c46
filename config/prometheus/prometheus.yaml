global:
  scrape_interval: 15s
  evaluation_interval: 1m

rule_files:
  - rules.yaml
  - alerts.yaml

scrape_configs:
  # GuardDown looks for this name. List the admin port of each replica.
  - job_name: guard
    static_configs:
      - targets: ["guard:8081"]
