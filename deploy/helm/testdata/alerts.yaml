# For `promtool test rules`.
rule_files: [../berth/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - series: berth_blocked_operation_age_seconds{job="berth",instance="a",machine="restore",namespace="shop",kubeblocks_cluster="orders"}
        values: 0+60x30
      - series: berth_blocked_operation_age_seconds{job="berth",instance="b",machine="restore",namespace="shop",kubeblocks_cluster="orders"}
        values: 0+30x30
      - series: berth_blocked_operation_age_seconds{job="berth",instance="a",machine="rebuild",namespace="(others)"}
        values: 0+60x30
    alert_rule_test:
      - {alertname: BerthOperationBlocked, eval_time: 15m}
      - alertname: BerthOperationBlocked
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: berth, machine: restore, namespace: shop, kubeblocks_cluster: orders, harm: OperationStuck, severity: warning}
            exp_annotations:
              summary: An operation of the type restore on the cluster orders in the namespace shop has been blocked for 20m 0s.
              description: berth has not repaired it. `berth explain -n shop` says why, and what would work.
              runbook_url: https://github.com/berth/berth/blob/main/docs/alerts.md#berthoperationblocked
          - exp_labels: {job: berth, machine: rebuild, namespace: (others), harm: OperationStuck, severity: warning}
            exp_annotations:
              summary: An operation of the type rebuild has been blocked for 20m 0s, and so many others that berth cannot name its namespace.
              description: berth has not repaired it. `berth explain -A` says why, and what would work.
              runbook_url: https://github.com/berth/berth/blob/main/docs/alerts.md#berthoperationblocked

  # Each cluster has one alert, and only the two worst harms page. A moment without a primary does not.
  - interval: 30s
    input_series:
      - {series: 'berth_cluster_harm{job="berth",harm="DataAtRisk",namespace="shop",kubeblocks_cluster="a"}', values: 1x60}
      - {series: 'berth_cluster_harm{job="berth",harm="DatabaseDown",namespace="shop",kubeblocks_cluster="b"}', values: 1x60}
      - {series: 'berth_cluster_harm{job="berth",harm="Degraded",namespace="shop",kubeblocks_cluster="c"}', values: 1x60}
      - {series: 'berth_cluster_harm{job="berth",harm="OperationStuck",namespace="shop",kubeblocks_cluster="d"}', values: 1x60}
      - {series: 'berth_cluster_harm{job="berth",harm="DatabaseDown",namespace="shop",kubeblocks_cluster="e"}', values: 1 stale}
      - {series: 'berth_blocked_operation_age_seconds{job="berth",namespace="shop",kubeblocks_cluster="b"}', values: 0+30x60}
      - {series: 'berth_blocked_operation_age_seconds{job="berth",namespace="shop",kubeblocks_cluster="d"}', values: 0+30x60}
      - {series: 'berth_leader{job="berth"}', values: 1x60}
    promql_expr_test:
      - expr: count by (kubeblocks_cluster, harm, severity) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples:
          - {labels: '{kubeblocks_cluster="a",harm="DataAtRisk",severity="critical"}', value: 1}
          - {labels: '{kubeblocks_cluster="b",harm="DatabaseDown",severity="critical"}', value: 1}
      - expr: count by (kubeblocks_cluster, harm, severity) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{kubeblocks_cluster="a",harm="DataAtRisk",severity="critical"}', value: 1}
          - {labels: '{kubeblocks_cluster="b",harm="DatabaseDown",severity="critical"}', value: 1}
          - {labels: '{kubeblocks_cluster="c",harm="Degraded",severity="warning"}', value: 1}
          - {labels: '{kubeblocks_cluster="d",harm="OperationStuck",severity="warning"}', value: 1}
    alert_rule_test:
      - alertname: BerthDatabaseDown
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: berth, namespace: shop, kubeblocks_cluster: b, harm: DatabaseDown, severity: critical}
            exp_annotations:
              summary: The cluster b in the namespace shop has a component that is down.
              description: No replica of that component can take writes. `berth explain -n shop` says why, and what to do.
              runbook_url: https://github.com/berth/berth/blob/main/docs/alerts.md#berthdatabasedown

  # All is well for half an hour, and then everything goes wrong.
  - interval: 1m
    input_series:
      - {series: 'berth_refusals_total{job="berth",reason="AttemptsExhausted"}', values: 0x30 0+1x60}
      - {series: 'berth_repair_failures_total{job="berth",machine="restore"}', values: 0x30 0+1x60}
      - {series: 'berth_leader{job="berth"}', values: 1x30 0x60}
      - {series: 'berth_synced{job="berth"}', values: 1x30 0x60}
      - {series: 'berth_watch_errors_total{job="berth",kind="Pod"}', values: 0x30 0+1x60}
      - {series: 'berth_event_log_dropped_total{job="berth"}', values: 0x30 0+1x60}
      - {series: 'berth_admission_expected_pods_total{job="berth"}', values: 0+1x90}
      - {series: 'berth_admission_reviews_total{job="berth",kind="Pod"}', values: 0+1x30 30x60}
      - {series: 'berth_admission_certificate_expiry_timestamp_seconds{job="berth"}', values: 9000000x30 0x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="BerthAttemptsExhausted"}', value: 1}
          - {labels: '{alertname="BerthRepairsFailing"}', value: 1}
          - {labels: '{alertname="BerthNoLeader"}', value: 1}
          - {labels: '{alertname="BerthNotSynced"}', value: 1}
          - {labels: '{alertname="BerthWatchErrors"}', value: 1}
          - {labels: '{alertname="BerthEventLogGaps"}', value: 1}
          - {labels: '{alertname="BerthWebhookNotReached"}', value: 1}
          - {labels: '{alertname="BerthWebhookCertificateExpiring"}', value: 1}

  # A weakness must last before it is told of, and a rebuild's does not.
  - interval: 1m
    input_series:
      - {series: 'berth_cluster_weakness{job="berth",weakness="LastCopyOnNode",namespace="shop",kubeblocks_cluster="a"}', values: 1x1500}
      - {series: 'berth_cluster_weakness{job="berth",weakness="LastCopyOnNode",namespace="shop",kubeblocks_cluster="b"}', values: 1x20 stale}
      - {series: 'berth_cluster_weakness{job="berth",weakness="StaleBackup",namespace="shop",kubeblocks_cluster="c"}', values: 1x1500}
      - {series: 'berth_cluster_weakness{job="berth",weakness="BackupsFailing",namespace="shop",kubeblocks_cluster="d"}', values: 1x1500}
      - {series: 'berth_cluster_weakness{job="berth",weakness="NoBackup",namespace="shop",kubeblocks_cluster="e"}', values: 1x1500}
      - {series: 'berth_cluster_weakness{job="berth",weakness="Unmovable",namespace="shop",kubeblocks_cluster="f"}', values: 1x1500}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing",weakness!=""}', eval_time: 50m}
      - expr: count by (alertname, kubeblocks_cluster) (ALERTS{alertstate="firing",weakness!=""})
        eval_time: 1450m
        exp_samples:
          - {labels: '{alertname="BerthLastCopyOnOneDisk",kubeblocks_cluster="a"}', value: 1}
          - {labels: '{alertname="BerthBackupStale",kubeblocks_cluster="c"}', value: 1}
          - {labels: '{alertname="BerthBackupStale",kubeblocks_cluster="d"}', value: 1}
          - {labels: '{alertname="BerthNoBackup",kubeblocks_cluster="e"}', value: 1}
