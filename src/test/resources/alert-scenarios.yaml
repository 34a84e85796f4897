# For `promtool test rules`, which AlertsIT runs. Each check lists all the alerts that fire at one
# moment, so it also shows that the others are silent.
rule_files: [witan-rules.yaml]
evaluation_interval: 30s
tests:
  - name: a member is without a leader for a minute, and not just for an election
    interval: 30s
    input_series:
      - &scraped { series: 'up{job="witan",instance="m1"}', values: 1x200 }
      - { series: 'etcd_server_has_leader{job="witan",instance="m1"}', values: 1 0 0 1 0 0 0 1 }
      - { series: 'etcd_server_has_leader{job="etcd",instance="e1"}', values: 0x8 }
    promql_expr_test:
      - { eval_time: 1m, expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})' }
      - { eval_time: 2m, expr: *firing }
      - eval_time: 3m
        expr: *firing
        exp_samples: [{ labels: '{alertname="WitanNoLeader"}', value: 1 }]
      - { eval_time: 4m, expr: *firing }

  - name: a member is out of reach for longer than a restart takes, under two leaders
    interval: 1m
    input_series:
      - *scraped
      - series: 'etcd_network_peer_sent_failures_total{job="witan",instance="m1",To="c3"}'
        values: 0 600 1200x9 1800+600x2 3000x20
      - series: 'etcd_network_peer_sent_failures_total{job="witan",instance="m2",To="c3"}'
        values: 0x14 600+600x6 4200x10
    promql_expr_test:
      - { eval_time: 3m, expr: *firing }
      - { eval_time: 7m, expr: *firing }
      - eval_time: 18m
        expr: *firing
        exp_samples: [{ labels: '{alertname="WitanMemberUnreachable"}', value: 1 }]
      - { eval_time: 26m, expr: *firing }

  - name: leaders change more often than in a rolling restart, and each cluster alerts once
    interval: 1m
    input_series:
      - *scraped
      - series: 'etcd_server_leader_changes_seen_total{job="witan",namespace="a",instance="m1"}'
        values: 9x30 10 1 2 3 4 5x40 6+1x7 13x40
      - series: 'etcd_server_leader_changes_seen_total{job="witan",namespace="a",instance="m2"}'
        values: 1x76 2+1x7 9x40
      - series: 'etcd_server_leader_changes_seen_total{job="witan",namespace="b",instance="m3"}'
        values: 1x125
    promql_expr_test:
      - { eval_time: 40m, expr: *firing }
      - eval_time: 86m
        expr: *firing
        exp_samples: [{ labels: '{alertname="WitanFrequentElections"}', value: 1 }]
      - { eval_time: 120m, expr: *firing }

  - name: one member's syncs stay slow, while another has a few slow ones and a third is idle
    interval: 1m
    input_series:
      - *scraped
      - { series: 'etcd_disk_wal_fsync_duration_seconds_bucket{job="witan",instance="m1",le="0.128"}', values: 0+950x20 }
      - { series: 'etcd_disk_wal_fsync_duration_seconds_bucket{job="witan",instance="m1",le="0.512"}', values: 0+1000x20 }
      - { series: 'etcd_disk_wal_fsync_duration_seconds_bucket{job="witan",instance="m1",le="+Inf"}', values: 0+1000x20 }
      - { series: 'etcd_disk_wal_fsync_duration_seconds_bucket{job="witan",instance="m2",le="0.128"}', values: 0+995x20 }
      - { series: 'etcd_disk_wal_fsync_duration_seconds_bucket{job="witan",instance="m2",le="0.512"}', values: 0+1000x20 }
      - { series: 'etcd_disk_wal_fsync_duration_seconds_bucket{job="witan",instance="m2",le="+Inf"}', values: 0+1000x20 }
      - { series: 'etcd_disk_wal_fsync_duration_seconds_bucket{job="witan",instance="m3",le="0.128"}', values: 0x20 }
      - { series: 'etcd_disk_wal_fsync_duration_seconds_bucket{job="witan",instance="m3",le="0.512"}', values: 7x20 }
      - { series: 'etcd_disk_wal_fsync_duration_seconds_bucket{job="witan",instance="m3",le="+Inf"}', values: 7x20 }
    promql_expr_test:
      - { eval_time: 9m, expr: *firing }
      - eval_time: 15m
        expr: *firing
        exp_samples: [{ labels: '{alertname="WitanSlowSyncs"}', value: 1 }]

  - name: data nears the quota and stays there, which history that makes way does not count as
    interval: 1m
    input_series:
      - *scraped
      - { series: 'etcd_server_quota_backend_bytes{job="witan",instance="m1"}', values: 1000x30 }
      - { series: 'etcd_mvcc_db_total_size_in_bytes{job="witan",instance="m1"}', values: 950x30 }
      - { series: 'witan_store_quota_used_bytes{job="witan",instance="m1"}', values: 790x9 850x9 300x9 }
    promql_expr_test:
      - { eval_time: 9m, expr: *firing }
      - { eval_time: 13m, expr: *firing }
      - eval_time: 16m
        expr: *firing
        exp_samples: [{ labels: '{alertname="WitanQuotaNearlyUsed"}', value: 1 }]
      - { eval_time: 21m, expr: *firing }

  - name: one member's keys near their share of the heap, and a larger heap makes room
    interval: 1m
    input_series:
      - *scraped
      - { series: 'witan_heap_share_bytes{job="witan",instance="m1",share="index"}', values: 1000x19 2000x9 }
      - { series: 'witan_heap_share_bytes{job="witan",instance="m1",share="answers"}', values: 100x30 }
      - { series: 'witan_store_index_used_bytes{job="witan",instance="m1"}', values: 790x9 850x20 }
    promql_expr_test:
      - { eval_time: 9m, expr: *firing }
      - eval_time: 16m
        expr: *firing
        exp_samples: [{ labels: '{alertname="WitanIndexNearlyFull"}', value: 1 }]
      - { eval_time: 21m, expr: *firing }

  - name: one member's applier stalls for minutes, and another's for seconds
    interval: 1m
    input_series:
      - *scraped
      - { series: 'witan_apply_stalled_seconds{job="witan",instance="m1"}', values: 0 20 80 0 }
      - { series: 'witan_apply_stalled_seconds{job="witan",instance="m2"}', values: 0 3 3 0 }
    promql_expr_test:
      - { eval_time: 1m, expr: *firing }
      - eval_time: 2m
        expr: *firing
        exp_samples: [{ labels: '{alertname="WitanApplyStalled"}', value: 1 }]
      - { eval_time: 3m, expr: *firing }

  - name: each alarm alerts once, until it is disarmed
    interval: 1m
    input_series:
      - *scraped
      - { series: 'witan_alarm_raised{job="witan",instance="m1",alarm="NOSPACE"}', values: 0 1 0 0 }
      - { series: 'witan_alarm_raised{job="witan",instance="m2",alarm="NOSPACE"}', values: 0 1 0 0 }
      - { series: 'witan_alarm_raised{job="witan",instance="m1",alarm="CORRUPT"}', values: 0 0 1 0 }
    promql_expr_test:
      - { eval_time: 0m, expr: *firing }
      - eval_time: 1m
        expr: *firing
        exp_samples: [{ labels: '{alertname="WitanOutOfSpace"}', value: 1 }]
      - eval_time: 2m
        expr: *firing
        exp_samples: [{ labels: '{alertname="WitanCorrupt"}', value: 1 }]
      - { eval_time: 3m, expr: *firing }

  - name: a type keeps failures until they are resolved, and alerts once for all members
    interval: 1m
    input_series:
      - *scraped
      - { series: 'witan_machine_kept_failures{job="witan",instance="m1",machine="account"}', values: 0 2 2 0 }
      - { series: 'witan_machine_kept_failures{job="witan",instance="m2",machine="account"}', values: 0 2 2 0 }
    promql_expr_test:
      - { eval_time: 0m, expr: *firing }
      - eval_time: 2m
        expr: *firing
        exp_samples: [{ labels: '{alertname="WitanKeptFailures"}', value: 1 }]
      - { eval_time: 3m, expr: *firing }

  - name: an entity type stays near its quota, and a state machine has none
    interval: 1m
    input_series:
      - *scraped
      - { series: 'witan_machine_bytes{job="witan",instance="m1",machine="jobs"}', values: 80x9 81x9 10 }
      - { series: 'witan_machine_quota_bytes{job="witan",instance="m1",machine="jobs"}', values: 100x20 }
      - { series: 'witan_machine_bytes{job="witan",instance="m1",machine="counter"}', values: 500x20 }
    promql_expr_test:
      - { eval_time: 9m, expr: *firing }
      - { eval_time: 13m, expr: *firing }
      - eval_time: 16m
        expr: *firing
        exp_samples: [{ labels: '{alertname="WitanEntityTypeNearlyFull"}', value: 1 }]
      - { eval_time: 20m, expr: *firing }

  - name: a topic is empty, then full of acknowledged events, and then its subscriber stops
    interval: 1m
    input_series:
      - *scraped
      - { series: 'witan_topic_bytes{job="witan",instance="m1",topic="paid"}', values: 0x9 100x29 }
      - { series: 'witan_topic_quota_bytes{job="witan",instance="m1",topic="paid"}', values: 100x39 }
      - { series: 'witan_topic_events{job="witan",instance="m1",topic="paid"}', values: 0x9 10x29 }
      - series: 'witan_topic_unacknowledged_events{job="witan",instance="m1",topic="paid"}'
        values: 0x9 1x9 9x9 0x9
    promql_expr_test:
      - { eval_time: 9m, expr: *firing }
      - { eval_time: 19m, expr: *firing }
      - { eval_time: 23m, expr: *firing }
      - eval_time: 26m
        expr: *firing
        exp_samples: [{ labels: '{alertname="WitanTopicNearlyFull"}', value: 1 }]
      - { eval_time: 31m, expr: *firing }

  # Time starts at 0, so the first certificate has 14 days and 5 minutes left.
  - name: a certificate nears its end, and is replaced
    interval: 1m
    input_series:
      - *scraped
      - series: 'witan_tls_certificate_expiry_timestamp_seconds{job="witan",instance="m1",flag="--cert-file",subject="CN=m1",serial="1"}'
        values: 1209900x9 stale
      - series: 'witan_tls_certificate_expiry_timestamp_seconds{job="witan",instance="m1",flag="--cert-file",subject="CN=m1",serial="2"}'
        values: _x10 7776000x5
    promql_expr_test:
      - { eval_time: 4m, expr: *firing }
      - eval_time: 6m
        expr: *firing
        exp_samples: [{ labels: '{alertname="WitanCertificateExpiring"}', value: 1 }]
      - { eval_time: 11m, expr: *firing }

  - name: a member stops answering scrapes, and later no member is a target
    interval: 1m
    input_series:
      - { series: 'up{job="witan",instance="m1"}', values: 1 0 0 1 0x7 stale }
      - { series: 'up{job="etcd",instance="e1"}', values: 1x30 }
    promql_expr_test:
      - { eval_time: 2m, expr: *firing }
      - eval_time: 10m
        expr: *firing
        exp_samples: [{ labels: '{alertname="WitanNotScraped"}', value: 1 }]
    alert_rule_test:
      - eval_time: 20m
        alertname: WitanNotScraped
        exp_alerts:
          - exp_labels: { job: witan, severity: critical }
            exp_annotations:
              summary: Prometheus gets no metrics from any member.
              description: >-
                If members are down, their logs say why. Otherwise, check that Prometheus reaches
                their metrics port, under the job name witan.
