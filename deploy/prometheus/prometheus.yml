global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

# The rules and dashboards rely on these job names.
scrape_configs:
  - job_name: spiralwatch-worker
    # The name resolves to every replica, so `docker compose up --scale worker=3` needs no change here.
    dns_sd_configs:
      - names: [worker]
        type: A
        port: 9464
        refresh_interval: 5s
  - job_name: spiralwatch-serve
    static_configs:
      - targets: ["serve:8700"]
  - job_name: spiralwatch-notify
    static_configs:
      - targets: ["notify:9464"]
