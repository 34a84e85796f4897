# All that follows "spec:" is also a rule file for a plain Prometheus: see docs/monitoring.md.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: witan
spec:
  groups:
    - name: witan
      rules:
        - alert: WitanNoLeader
          expr: etcd_server_has_leader{job="witan"} == 0
          for: 1m
          labels:
            severity: critical
          annotations:
            summary: "{{ $labels.instance }} has no leader, so it serves no writes."
            description: >-
              Run `witan status`, and bring back or reconnect the members that it cannot reach.
              A member that waits says for what in its log.

        # A pod that cannot be scheduled is no target, so only its peers can tell that it is missing.
        - alert: WitanMemberUnreachable
          expr: >-
            max by (job, namespace, To) (
              rate(etcd_network_peer_sent_failures_total{job="witan"}[2m])
            ) > 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: "Member {{ $labels.To }} cannot be reached by its peers."
            description: >-
              Find its name with `witan status`. Start it or mend its network, or replace it if
              its data is lost. Stop no other member meanwhile.

        # A rolling restart of five members can show one of them six leaders.
        - alert: WitanFrequentElections
          expr: >-
            max by (job, namespace) (
              increase(etcd_server_leader_changes_seen_total{job="witan"}[30m])
            ) >= 7
          labels:
            severity: warning
          annotations:
            summary: The leader has changed seven times or more in half an hour.
            description: >-
              Look for restarts, a CPU limit, long garbage collections or lost packets. If members
              are far apart, raise --heartbeat-interval and --election-timeout on all of them.

        - alert: WitanSlowSyncs
          expr: >-
            histogram_quantile(
              0.99, rate(etcd_disk_wal_fsync_duration_seconds_bucket{job="witan"}[5m])
            ) > 0.25
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: "1% of the syncs of {{ $labels.instance }} take over {{ $value | humanizeDuration }}."
            description: Give the member a faster volume, or move other writers off its disk.

        - alert: WitanApplyStalled
          expr: witan_apply_stalled_seconds{job="witan"} > 30
          labels:
            severity: critical
          annotations:
            summary: "{{ $labels.instance }} has applied nothing for {{ $value | humanizeDuration }}, so calls to it time out."
            description: >-
              Its log names the method that does not return, most likely a state machine's. Mend
              that, and restart the member.

        # Not the store's size, which unless a retention is set stays near the quota by design.
        - alert: WitanQuotaNearlyUsed
          expr: >-
            witan_store_quota_used_bytes{job="witan"}
              / etcd_server_quota_backend_bytes{job="witan"} > 0.8
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its quota."
            description: >-
              Delete keys, shorten --auto-compaction-retention if it is set, or raise
              --quota-backend-bytes.

        - alert: WitanIndexNearlyFull
          expr: >-
            witan_store_index_used_bytes{job="witan"}
              / ignoring (share) witan_heap_share_bytes{job="witan", share="index"} > 0.8
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: "The keys of {{ $labels.instance }} take {{ $value | humanizePercentage }} of their share of the heap."
            description: >-
              Delete keys, shorten --auto-compaction-retention if it is set, or raise -Xmx on
              every member.

        - alert: WitanOutOfSpace
          expr: max by (job, namespace) (witan_alarm_raised{job="witan", alarm="NOSPACE"}) == 1
          labels:
            severity: critical
          annotations:
            summary: The quota or the index's share of the heap is used up, so the cluster refuses puts.
            description: >-
              Delete keys and compact, or raise the limit that `witan status` names.
              Then run `etcdctl alarm disarm`.

        - alert: WitanCorrupt
          expr: max by (job, namespace) (witan_alarm_raised{job="witan", alarm="CORRUPT"}) == 1
          labels:
            severity: critical
          annotations:
            summary: The members' data differs, so the cluster refuses writes.
            description: >-
              Replace the member that `etcdctl alarm list` names, which disarms the alarm. If it
              names them all, compare `etcdctl endpoint hashkv --cluster` first, and run
              `etcdctl alarm disarm` afterwards.

        - alert: WitanKeptFailures
          expr: max by (job, namespace, machine) (witan_machine_kept_failures{job="witan"}) > 0
          labels:
            severity: warning
          annotations:
            summary: "Timers, messages or monitors of {{ $labels.machine }} have failed: {{ $value }} kept."
            description: >-
              See why with `witan machine inspect {{ $labels.machine }}`. Mend the cause and run
              `witan machine retry`, or give them up with `witan machine discard`.

        - alert: WitanEntityTypeNearlyFull
          expr: >-
            max by (job, namespace, machine) (
              witan_machine_bytes{job="witan"} / witan_machine_quota_bytes{job="witan"}
            ) > 0.8
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: "The entity type {{ $labels.machine }} uses {{ $value | humanizePercentage }} of its quota."
            description: >-
              Have its entities delete data, discard its kept failures, or raise quotaBytes() in a
              new version.

        # Not the topic's size alone, since acknowledged events make way for new ones by themselves.
        - alert: WitanTopicNearlyFull
          expr: >-
            max by (job, namespace, topic) (
              witan_topic_bytes{job="witan"} / witan_topic_quota_bytes{job="witan"}
                * witan_topic_unacknowledged_events{job="witan"} / witan_topic_events{job="witan"}
            ) > 0.8
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: "Unacknowledged events take about {{ $value | humanizePercentage }} of the quota of the topic {{ $labels.topic }}."
            description: >-
              Find the subscriber that lags with `witan machine list`. Start it, or if it is gone
              for good, run `witan machine unsubscribe`. Commands that publish to a full topic fail.

        - alert: WitanCertificateExpiring
          expr: witan_tls_certificate_expiry_timestamp_seconds{job="witan"} - time() < 14 * 86400
          labels:
            severity: warning
          annotations:
            summary: >-
              The certificate of {{ $labels.subject }} in {{ $labels.flag }} of
              {{ $labels.instance }} has under 14 days left.
            description: Replace it in that file, or renew its Secret. No restart is needed.

        # Without samples, every rule above is silent.
        - alert: WitanNotScraped
          expr: up{job="witan"} == 0 or absent(up{job="witan"})
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: Prometheus gets no metrics from {{ or $labels.instance "any member" }}.
            description: >-
              If members are down, their logs say why. Otherwise, check that Prometheus reaches
              their metrics port, under the job name witan.
