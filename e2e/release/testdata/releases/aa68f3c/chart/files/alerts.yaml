groups:
  - name: berth
    rules:
      - alert: BerthOperationBlocked
        expr: max by (job, machine, namespace, kubeblocks_cluster) (berth_blocked_operation_age_seconds) > 900
        labels:
          severity: warning
        annotations:
          summary: >-
            An operation of the type {{ $labels.machine }}
            {{- with $labels.kubeblocks_cluster }} on the cluster {{ . }}{{ end }}
            {{- if ne $labels.namespace "(others)" }} in the namespace {{ $labels.namespace }}{{ end }}
            has been blocked for {{ $value | humanizeDuration }}
            {{- if eq $labels.namespace "(others)" }}, and so many others that berth cannot name its namespace{{ end }}.
          description: >-
            berth has not repaired it.
            `berth explain {{ if eq $labels.namespace "(others)" }}-A{{ else }}-n {{ $labels.namespace }}{{ end }}` says why, and what would work.
          runbook_url: https://github.com/berth/berth/blob/main/docs/alerts.md#berthoperationblocked
      - alert: BerthAttemptsExhausted
        expr: sum by (job) (increase(berth_refusals_total{reason="AttemptsExhausted"}[30m])) > 0
        labels:
          severity: warning
        annotations:
          summary: berth has given up on an operation that its repairs did not help.
          description: "`berth explain -A` names the operation. Its Events list the attempts."
          runbook_url: https://github.com/berth/berth/blob/main/docs/alerts.md#berthattemptsexhausted
      - alert: BerthRepairsFailing
        expr: sum by (job, machine) (increase(berth_repair_failures_total[15m])) > 2
        labels:
          severity: warning
        annotations:
          summary: The API server is refusing berth's writes.
          description: See the RepairFailed Events. A missing right and an admission webhook are likely causes.
          runbook_url: https://github.com/berth/berth/blob/main/docs/alerts.md#berthrepairsfailing
      - alert: BerthNoLeader
        expr: absent(berth_leader == 1)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: No replica of berth is acting, so nothing is repaired.
          description: berth is down, is not scraped, or cannot take its Lease. See its pods and their logs.
          runbook_url: https://github.com/berth/berth/blob/main/docs/alerts.md#berthnoleader
      - alert: BerthNotSynced
        expr: berth_synced == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: berth on {{ $labels.instance }} has no complete view of the cluster, and decides nothing.
          description: Its log names the kind that it cannot list, and any right that it lacks.
          runbook_url: https://github.com/berth/berth/blob/main/docs/alerts.md#berthnotsynced
      - alert: BerthWatchErrors
        expr: sum by (job, kind) (rate(berth_watch_errors_total[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: berth keeps failing to watch {{ $labels.kind }} objects, so its view is out of date.
          description: Its log has the errors. Check its rights and the API server.
          runbook_url: https://github.com/berth/berth/blob/main/docs/alerts.md#berthwatcherrors
      - alert: BerthEventLogGaps
        expr: increase(berth_event_log_dropped_total[15m]) > 0
        labels:
          severity: info
        annotations:
          summary: The event log on {{ $labels.instance }} is missing records.
          description: Repairs go on, but a replay will be incomplete. Check for a full or slow disk.
          runbook_url: https://github.com/berth/berth/blob/main/docs/alerts.md#bertheventloggaps
      - alert: BerthWebhookNotReached
        expr: >-
          sum by (job) (increase(berth_admission_expected_pods_total[30m])) > 0
          unless sum by (job) (increase(berth_admission_reviews_total{kind="Pod"}[30m])) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: KubeBlocks is creating pods, and the API server is not asking berth's webhook about them.
          description: Faults are repaired, but no longer prevented. Check the certificate, and the network path from the API server.
          runbook_url: https://github.com/berth/berth/blob/main/docs/alerts.md#berthwebhooknotreached
      - alert: BerthWebhookCertificateExpiring
        expr: min by (job) (berth_admission_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The certificate of berth's webhook is missing, or ends within 14 days.
          description: Without one, faults are repaired but no longer prevented.
          runbook_url: https://github.com/berth/berth/blob/main/docs/alerts.md#berthwebhookcertificateexpiring
