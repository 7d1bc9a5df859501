# For `promtool test rules`: each alert fires on a server in trouble, and none on a healthy one.
rule_files: [../../deploy/monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="spindrift", instance="bad"}', values: 0x30}
      - {series: 'up{job="spindrift", instance="good"}', values: 1x30}
      - {series: 'spindrift_start_time_seconds{instance="bad"}', values: 0+60x30}
      - {series: 'spindrift_start_time_seconds{instance="good"}', values: 5x15 900x15}
      - {series: 'spindrift_device_up{instance="bad", device="cuda:0"}', values: 0x30}
      - {series: 'spindrift_device_up{instance="good", device="cuda:0"}', values: 1x30}
      - {series: 'spindrift_disk_used_bytes{instance="bad"}', values: 95x30}
      - {series: 'spindrift_disk_used_bytes{instance="good"}', values: 80x30}
      - {series: 'spindrift_disk_limit_bytes{instance="bad"}', values: 100x30}
      - {series: 'spindrift_disk_limit_bytes{instance="good"}', values: 100x30}
      - {series: 'spindrift_session_events_total{instance="bad", event="not_saved"}', values: 0+1x30}
      - {series: 'spindrift_session_events_total{instance="bad", event="failed"}', values: 0+1x30}
      - {series: 'spindrift_session_events_total{instance="good", event="failed"}', values: 0+0.1x30}
      - {series: 'spindrift_queue_longest_wait_seconds{instance="bad"}', values: 20000x30}
      - {series: 'spindrift_queue_longest_wait_seconds{instance="good"}', values: 600x30}
      - {series: 'spindrift_rpcs_total{instance="bad", code="UNAUTHENTICATED"}', values: 0+600x30}
      - {series: 'spindrift_rpcs_total{instance="good", code="UNAUTHENTICATED"}', values: 0+60x30}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{instance="bad"}', value: 8}]
