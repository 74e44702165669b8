rule_files: [../../deploy/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a queue is stalled only if nothing ends, and a tier is missing only if work waits for it
    interval: 1m
    input_series:
      - {series: 'foldlink_oldest_task_age_seconds{tier="msa", instance="a"}', values: 0+60x80}
      - {series: 'foldlink_oldest_task_age_seconds{tier="msa", instance="b"}', values: 0+60x80}
      - {series: 'foldlink_stage_duration_seconds_count{tier="msa"}', values: 5+0x80}
      - {series: 'foldlink_oldest_task_age_seconds{tier="folding"}', values: 0+60x80}
      - {series: 'foldlink_stage_duration_seconds_count{tier="folding"}', values: 0+1x80}
      - {series: 'foldlink_tasks{tier="inference", state="queued"}', values: 3+0x80}
      - {series: 'foldlink_replicas{tier="inference"}', values: 0+0x80}
      - {series: 'foldlink_tasks{tier="assembly", state="queued"}', values: 0+0x80}
      - {series: 'foldlink_replicas{tier="assembly"}', values: 0+0x80}
    alert_rule_test:
      - {eval_time: 55m, alertname: FoldlinkQueueStalled}
      - eval_time: 70m
        alertname: FoldlinkQueueStalled
        exp_alerts:
          - exp_labels: {severity: critical, tier: msa}
            exp_annotations:
              summary: The msa tier has work waiting, and has finished none for an hour.
              runbook: docs/monitoring.md#foldlinkqueuestalled
      - {eval_time: 10m, alertname: FoldlinkTierMissing}
      - eval_time: 20m
        alertname: FoldlinkTierMissing
        exp_alerts:
          - exp_labels: {severity: critical, tier: inference}
            exp_annotations:
              summary: Jobs wait for the inference tier, and no replica answers.
              runbook: docs/monitoring.md#foldlinktiermissing

  - name: bad input and full workers are no failure, but lost workers and server errors are
    interval: 1m
    input_series:
      - {series: 'foldlink_jobs_ended_total{state="succeeded"}', values: 0+5x60}
      - {series: 'foldlink_jobs_ended_total{state="failed", reason="INVALID_INPUT"}', values: 0+5x60}
      - {series: 'foldlink_jobs_ended_total{state="failed", reason="WORKER_LOST"}', values: 0+0x30 5+5x29}
      - {series: 'foldlink_rpc_calls_total{service="S", code="OK"}', values: 0+10x60}
      - {series: 'foldlink_rpc_calls_total{service="S", code="RESOURCE_EXHAUSTED"}', values: 0+900x60}
      - {series: 'foldlink_rpc_calls_total{service="S", code="INTERNAL"}', values: 0+0x30 2+2x29}
    alert_rule_test:
      - {eval_time: 30m, alertname: FoldlinkJobsFailing}
      - {eval_time: 30m, alertname: FoldlinkCallsFailing}
      - eval_time: 55m
        alertname: FoldlinkJobsFailing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: More than a tenth of the jobs fail, and not for bad input.
              runbook: docs/monitoring.md#foldlinkjobsfailing
      - eval_time: 55m
        alertname: FoldlinkCallsFailing
        exp_alerts:
          - exp_labels: {severity: warning, service: S}
            exp_annotations:
              summary: More than 5% of the calls to S fail on the server's side.
              runbook: docs/monitoring.md#foldlinkcallsfailing

  - name: the gateways go, and a replica that hoped for a GPU comes
    interval: 1m
    input_series:
      - {series: 'foldlink_jobs{state="queued"}', values: 0+0x10 stale}
      - {series: 'foldlink_device_info{device="cpu", requested="cpu"}', values: 1+0x30}
      - {series: 'foldlink_device_info{device="cuda", requested="auto"}', values: 1+0x30}
      - {series: 'foldlink_device_info{device="cpu", requested="auto"}', values: _x10 1+0x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: FoldlinkGatewayMissing}
      - {eval_time: 9m, alertname: FoldlinkInferenceOnCpu}
      - eval_time: 20m
        alertname: FoldlinkGatewayMissing
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No gateway is up and able to read the job store.
              runbook: docs/monitoring.md#foldlinkgatewaymissing
      - eval_time: 20m
        alertname: FoldlinkInferenceOnCpu
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: An inference replica that was not told to use the CPU is running on it.
              runbook: docs/monitoring.md#foldlinkinferenceoncpu

  - name: one installation's gateways and replicas do not hide the loss of another's
    interval: 1m
    input_series:
      - {series: 'foldlink_jobs{namespace="a"}', values: 0+0x30}
      - {series: 'foldlink_jobs{namespace="b"}', values: 0+0x10 stale}
      - {series: 'foldlink_tasks{namespace="a", tier="msa", state="queued"}', values: 3+0x30}
      - {series: 'foldlink_replicas{namespace="a", tier="msa"}', values: 0+0x30}
      - {series: 'foldlink_replicas{namespace="c", tier="msa"}', values: 2+0x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: FoldlinkGatewayMissing
        exp_alerts:
          - exp_labels: {severity: critical, namespace: b}
            exp_annotations:
              summary: No gateway is up and able to read the job store.
              runbook: docs/monitoring.md#foldlinkgatewaymissing
      - eval_time: 20m
        alertname: FoldlinkTierMissing
        exp_alerts:
          - exp_labels: {severity: critical, namespace: a, tier: msa}
            exp_annotations:
              summary: Jobs wait for the msa tier, and no replica answers.
              runbook: docs/monitoring.md#foldlinktiermissing
