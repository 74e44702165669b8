# Generated from deploy/monitoring/alerts.yaml by `make monitoring`.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: foldlink
spec:
  # Every gateway reports the same backlog, so those figures are joined with max and never summed.
  # Installations that share a Prometheus are told apart by their namespaces.
  groups:
    - name: foldlink
      rules:
        - alert: FoldlinkQueueStalled
          expr: |
            max by (namespace, tier) (foldlink_oldest_task_age_seconds) > 3600
            unless sum by (namespace, tier) (increase(foldlink_stage_duration_seconds_count[1h])) > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: The {{ $labels.tier }} tier has work waiting, and has finished none for an hour.
            runbook: docs/monitoring.md#foldlinkqueuestalled
        - alert: FoldlinkTierMissing
          expr: |
            max by (namespace, tier) (foldlink_tasks{state="queued"}) > 0
            and max by (namespace, tier) (foldlink_replicas) == 0
          for: 15m
          labels: {severity: critical}
          annotations:
            summary: Jobs wait for the {{ $labels.tier }} tier, and no replica answers.
            runbook: docs/monitoring.md#foldlinktiermissing
        - alert: FoldlinkGatewayMissing
          expr: |
            absent(foldlink_jobs)
            or on () (
              count by (namespace) (max_over_time(foldlink_jobs[1d])) unless count by (namespace) (foldlink_jobs)
            )
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No gateway is up and able to read the job store.
            runbook: docs/monitoring.md#foldlinkgatewaymissing
        - alert: FoldlinkJobsFailing
          expr: |
            sum by (namespace) (rate(foldlink_jobs_ended_total{state="failed", reason!~"INVALID_INPUT|LIMIT_EXCEEDED"}[15m]))
            / sum by (namespace) (rate(foldlink_jobs_ended_total[15m])) > 0.1
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: More than a tenth of the jobs fail, and not for bad input.
            runbook: docs/monitoring.md#foldlinkjobsfailing
        - alert: FoldlinkCallsFailing
          expr: |
            sum by (namespace, service) (rate(foldlink_rpc_calls_total{code=~"INTERNAL|UNAVAILABLE|DATA_LOSS"}[10m]))
            / sum by (namespace, service) (rate(foldlink_rpc_calls_total{code!="RESOURCE_EXHAUSTED"}[10m])) > 0.05
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: More than 5% of the calls to {{ $labels.service }} fail on the server's side.
            runbook: docs/monitoring.md#foldlinkcallsfailing
        - alert: FoldlinkInferenceOnCpu
          expr: count by (namespace) (foldlink_device_info{device="cpu", requested!="cpu"}) > 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: An inference replica that was not told to use the CPU is running on it.
            runbook: docs/monitoring.md#foldlinkinferenceoncpu
