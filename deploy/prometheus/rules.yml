# docs/on-call.md says what to do about each alert. Only `severity: page` wakes anyone.
groups:
  - name: spiralwatch-fleet
    rules:
      # A timestamp, because an agent's counter is born at 1, and increase() would miss its first critical.
      - alert: SpiralwatchCriticalSpiral
        expr: |
          time() - max by (agent) (
            max_over_time(spiralwatch_last_alert_timestamp_seconds{severity="critical", mode!="observe"}[5m])
          ) < 300
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.agent }} had a critical loop in the last 5 minutes."

      # All that a series younger than the window has counted is new.
      - record: agent:spiralwatch_alerts:increase10m
        expr: |
          sum by (agent) (
            (
              max_over_time(spiralwatch_alerts_total{mode!="observe"}[10m])
              unless last_over_time(spiralwatch_alerts_total[1h] offset 10m)
            )
            or increase(spiralwatch_alerts_total{mode!="observe"}[10m])
          )

      - alert: SpiralwatchSpiralRateJump
        expr: |
          agent:spiralwatch_alerts:increase10m >= 10
          unless agent:spiralwatch_alerts:increase10m
            <= 3 * avg_over_time(agent:spiralwatch_alerts:increase10m[6h] offset 15m)
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.agent }} raised {{ $value | printf "%.0f" }} alerts in 10 minutes, far above its usual rate.'

  - name: spiralwatch-pipeline
    rules:
      - alert: SpiralwatchPipelineDown
        expr: absent(spiralwatch_ready{job="spiralwatch-worker"} == 1)
        for: 3m
        labels: {severity: page}
        annotations:
          summary: No worker is ready, so no agent is being watched.

      - alert: SpiralwatchPipelineStalled
        expr: |
          sum by (instance) (spiralwatch_consumer_lag_records) > 0
          and on (instance) changes(spiralwatch_last_processed_timestamp_seconds[2m]) == 0
        for: 3m
        labels: {severity: page}
        annotations:
          summary: "Worker {{ $labels.instance }} has records waiting and processes none."

      - alert: SpiralwatchServerDown
        expr: absent(spiralwatch_ready{job="spiralwatch-serve"} == 1)
        for: 3m
        labels: {severity: page}
        annotations:
          summary: No server is ready. They are down, or Kafka is.

      # A stopped container leaves DNS and takes its `up` with it, hence the floor of two.
      - alert: SpiralwatchWorkerDown
        expr: sum(up{job="spiralwatch-worker"}) < clamp_min(count(up{job="spiralwatch-worker"}), 2)
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "A worker is down, which leaves {{ $value }}."

      - alert: SpiralwatchNotifierDown
        expr: absent(spiralwatch_ready{job="spiralwatch-notify"} == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The notifier is down or cannot deliver to a receiver, so sessions' alerts are waiting.

      - alert: SpiralwatchLagHigh
        expr: sum(spiralwatch_consumer_lag_records) > 10000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize }} records are waiting, so alerts come late."

      - alert: SpiralwatchDeadLetters
        expr: sum by (reason) (increase(spiralwatch_dead_letters_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Records are being refused as {{ $labels.reason }}."

      - alert: SpiralwatchNoEvents
        expr: sum(rate(spiralwatch_events_total[5m])) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No event has arrived for at least 10 minutes.
