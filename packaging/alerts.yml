# Prometheus alert rules for Weir. They expect the scrape job to be named weir.
# The thresholds are starting points; docs/metrics.md describes the series.
groups:
  - name: weir
    rules:
      - alert: WeirDown
        expr: up{job="weir"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."
          remedy: Check that the server runs, and that the scrape's password is right.

      - alert: WeirMemberDown
        expr: weir_member_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The leader does not hear from node {{ $labels.node }}."
          remedy: Start the node or replace it. Until then the cluster survives one failure fewer.

      - alert: WeirMemberBehind
        expr: (weir_member_lag_batches > 1000 or weir_member_voter == 0) and weir_member_up == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Node {{ $labels.node }} runs, but has not caught up with the leader."
          remedy: Read its log, and check its disk and its link to the leader.

      - alert: WeirDiskFull
        expr: weir_disk_full == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses writes for lack of disk space."
          remedy: Trim or delete streams, or add space. Writes resume by themselves.

      - alert: WeirDiskFilling
        expr: |
          predict_linear(weir_disk_free_bytes[1h], 4 * 3600) < 0
          or (predict_linear(weir_disk_used_bytes[1h], 4 * 3600) > weir_disk_max_bytes and weir_disk_max_bytes > 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} will run out of disk space within four hours."
          remedy: Give the growing streams retention, or add space.

      - alert: WeirSyncSlow
        expr: histogram_quantile(0.99, rate(weir_log_sync_duration_seconds_bucket[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Syncs on {{ $labels.instance }} take over 50 ms at the 99th percentile."
          remedy: Every write waits for a sync. Look for other users of the disk, or move to a faster one.

      - alert: WeirLagGrowing
        expr: weir_group_lag_entries > 1000 and deriv(weir_group_lag_entries[10m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Group {{ $labels.group }} of {{ $labels.stream }} keeps falling behind."
          remedy: Add consumers, or resume the group if it is paused.

      - alert: WeirPendingStuck
        expr: min_over_time(weir_group_oldest_pending_age_seconds[5m]) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Group {{ $labels.group }} of {{ $labels.stream }} has a pending entry over 15 minutes old."
          remedy: See who holds it with weir pending. A policy with --ack-wait redelivers such entries.

      - alert: WeirRedeliveriesHigh
        expr: rate(weir_group_redelivered_total[10m]) > 0.1 * rate(weir_group_delivered_total[10m])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a tenth of deliveries to group {{ $labels.group }} of {{ $labels.stream }} are repeats."
          remedy: Its consumers fail, or need longer than the policy's ack-wait.

      - alert: WeirDeadLetters
        expr: weir_group_dead_letters > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Dead letters wait for group {{ $labels.group }} of {{ $labels.stream }}."
          remedy: Read them with weir dead list, fix the cause, then redrive or delete them.

      - alert: WeirEntriesLost
        expr: increase(weir_group_trimmed_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Entries of {{ $labels.stream }} were removed before group {{ $labels.group }} had finished with them."
          remedy: Trim with ~ or with retention, which keep what a group still needs.

      - alert: WeirSubscribersDropped
        expr: increase(weir_subscribers_dropped_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} disconnected slow subscribers, which missed messages."
          remedy: Read faster, raise client-output-buffer-limit, or use a stream.

      - alert: WeirGroupsUnwatched
        expr: weir_survey_ok == 0 or weir_groups_omitted > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Some groups on {{ $labels.instance }} have no series, so no rule watches them."
          remedy: Check the scrape user's rights, or split the scrape with the match parameter.
