# Cases for `promtool test rules`. Samples are a minute apart.
rule_files: [../../deploy/prometheus/rules.yml]
tests:
  - name: a new agent's first critical fires; an observed one and a warning do not
    interval: 1m
    input_series:
      - {series: 'spiralwatch_last_alert_timestamp_seconds{agent="new",severity="critical",mode="advise"}', values: _x10 590x20}
      - {series: 'spiralwatch_last_alert_timestamp_seconds{agent="trial",severity="critical",mode="observe"}', values: _x10 590x20}
      - {series: 'spiralwatch_last_alert_timestamp_seconds{agent="mild",severity="warning",mode="enforce"}', values: _x10 590x20}
    alert_rule_test:
      - alertname: SpiralwatchCriticalSpiral
        eval_time: 10m
        exp_alerts:
          - exp_labels: {agent: new, severity: critical}
            exp_annotations: {summary: new had a critical loop in the last 5 minutes.}
      - {alertname: SpiralwatchCriticalSpiral, eval_time: 16m}

  - name: a jump fires, from nothing too; a steady rate and an observed jump do not
    interval: 1m
    input_series:
      - {series: 'spiralwatch_alerts_total{agent="steady",mode="advise"}', values: 0+5x130}
      - {series: 'spiralwatch_alerts_total{agent="jumpy",mode="advise"}', values: 0+1x120 130+10x9}
      - {series: 'spiralwatch_alerts_total{agent="new",mode="advise"}', values: _x125 40x5}
      - {series: 'spiralwatch_alerts_total{agent="trial",mode="observe"}', values: 0x120 10+10x9}
    promql_expr_test:
      - expr: count by (agent) (ALERTS{alertname="SpiralwatchSpiralRateJump",alertstate="firing"})
        eval_time: 130m
        exp_samples: [{labels: '{agent="jumpy"}', value: 1}, {labels: '{agent="new"}', value: 1}]

  - name: a healthy pipeline is quiet, through a short rebalance too
    interval: 1m
    input_series:
      - &worker-a {series: 'up{job="spiralwatch-worker",instance="a"}', values: 1x30}
      - &worker-b {series: 'up{job="spiralwatch-worker",instance="b"}', values: 1x30}
      - &notify {series: 'spiralwatch_ready{job="spiralwatch-notify"}', values: 1x30}
      - &serve {series: 'spiralwatch_ready{job="spiralwatch-serve"}', values: 1x30}
      - &ready {series: 'spiralwatch_ready{job="spiralwatch-worker",instance="a"}', values: 1x5 0 0 1x22}
      - {series: 'spiralwatch_consumer_lag_records{instance="a"}', values: 50x30}
      - {series: 'spiralwatch_last_processed_timestamp_seconds{instance="a"}', values: 0+60x30}
      - {series: spiralwatch_events_total, values: 0+100x30}
      - {series: 'spiralwatch_dead_letters_total{reason="not_json"}', values: 3x30}
    promql_expr_test:
      - &fired
        expr: count by (alertname, severity) (count_over_time(ALERTS{alertstate="firing"}[30m]))
        eval_time: 30m

  - name: nothing running pages
    interval: 1m
    promql_expr_test:
      - <<: *fired
        exp_samples:
          - {labels: '{alertname="SpiralwatchPipelineDown",severity="page"}', value: 1}
          - {labels: '{alertname="SpiralwatchServerDown",severity="page"}', value: 1}
          - {labels: '{alertname="SpiralwatchNotifierDown",severity="warning"}', value: 1}

  - name: a worker that leaves DNS is missed
    interval: 1m
    input_series: [*worker-a, *notify, *serve, *ready, {series: 'up{job="spiralwatch-worker",instance="b"}', values: 1x5 stale}]
    promql_expr_test: &worker-down
      - <<: *fired
        exp_samples: [{labels: '{alertname="SpiralwatchWorkerDown",severity="warning"}', value: 1}]

  - name: a third worker that does not answer is missed
    interval: 1m
    input_series: [*worker-a, *worker-b, *notify, *serve, *ready, {series: 'up{job="spiralwatch-worker",instance="c"}', values: 0x30}]
    promql_expr_test: *worker-down

  - name: waiting records and no progress page
    interval: 1m
    input_series:
      - *notify
      - *serve
      - *ready
      - {series: 'spiralwatch_consumer_lag_records{instance="a"}', values: 0+1000x30}
      - {series: 'spiralwatch_last_processed_timestamp_seconds{instance="a"}', values: 60x30}
    promql_expr_test:
      - <<: *fired
        exp_samples:
          - {labels: '{alertname="SpiralwatchPipelineStalled",severity="page"}', value: 1}
          - {labels: '{alertname="SpiralwatchLagHigh",severity="warning"}', value: 1}

  - name: silence and a dead letter do not page
    interval: 1m
    input_series:
      - *notify
      - *serve
      - *ready
      - {series: 'spiralwatch_consumer_lag_records{instance="a"}', values: 0x30}
      - {series: 'spiralwatch_last_processed_timestamp_seconds{instance="a"}', values: 60x30}
      - {series: spiralwatch_events_total, values: 100x30}
      - {series: 'spiralwatch_dead_letters_total{reason="not_json"}', values: 0x5 1x24}
    promql_expr_test:
      - <<: *fired
        exp_samples:
          - {labels: '{alertname="SpiralwatchNoEvents",severity="warning"}', value: 1}
          - {labels: '{alertname="SpiralwatchDeadLetters",severity="warning"}', value: 1}
