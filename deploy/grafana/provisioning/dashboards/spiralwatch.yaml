apiVersion: 1
providers:
  - name: spiralwatch
    type: file
    options:
      path: /etc/grafana/dashboards
