global:
  scrape_interval: 5s

scrape_configs:
  - job_name: spiralwatch
    # The name resolves to every replica, so `docker compose up --scale worker=3` needs no change here.
    dns_sd_configs:
      - names: [worker]
        type: A
        port: 9464
        refresh_interval: 5s
