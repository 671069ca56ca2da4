rule_files: [../longshore/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'longshore_phase{kind="ImportBatch", namespace="erp", name="over-quota", phase="Waiting"}', values: 1x90}
      - {series: 'longshore_stalled{kind="ImportBatch", namespace="erp", name="over-quota"}', values: 1x90}
      - {series: 'longshore_run_duration_seconds{kind="ImportBatch", namespace="erp", name="over-quota"}', values: 0+60x90}
      - {series: 'longshore_phase{kind="ImportBatch", namespace="erp", name="queued", phase="Waiting"}', values: 1x90}
      - {series: 'longshore_stalled{kind="ImportBatch", namespace="erp", name="queued"}', values: 0x90}
      - {series: 'longshore_run_duration_seconds{kind="ImportBatch", namespace="erp", name="queued"}', values: 0+60x90}
      - {series: 'longshore_phase{kind="ImportBatch", namespace="erp", name="before-first-tick", phase="Waiting"}', values: 1x90}
      - {series: 'longshore_stalled{kind="ImportBatch", namespace="erp", name="before-first-tick"}', values: 0x90}
      - {series: 'longshore_phase{kind="ImportBatch", namespace="erp", name="stuck", phase="Running"}', values: 1x90}
      - {series: 'longshore_progress_ratio{kind="ImportBatch", namespace="erp", name="stuck"}', values: 0.5x90}
      - {series: 'longshore_phase{kind="ImportBatch", namespace="erp", name="busy", phase="Running"}', values: 1x90}
      - {series: 'longshore_progress_ratio{kind="ImportBatch", namespace="erp", name="busy"}', values: 0+0.01x90}
      - {series: 'longshore_rows{kind="ImportBatch", namespace="erp", name="busy", outcome="rejected"}', values: 2x90}
      - {series: 'longshore_phase{kind="ConversionRun", namespace="erp", name="long-step", phase="Running"}', values: 1x90}
      - {series: 'longshore_progress_ratio{kind="ConversionRun", namespace="erp", name="long-step"}', values: 0.5x90}
      - {series: 'longshore_rows{kind="ConversionRun", namespace="erp", name="long-step", outcome="inserted"}', values: 0+1000x90}
      - {series: 'longshore_phase{kind="ImportBatch", namespace="erp", name="done", phase="Succeeded"}', values: 1x90}
      - {series: 'longshore_progress_ratio{kind="ImportBatch", namespace="erp", name="done"}', values: 1x90}
      - {series: 'longshore_rows{kind="ImportBatch", namespace="erp", name="done", outcome="rejected"}', values: 4x90}
      - {series: 'longshore_rows{kind="ImportBatch", namespace="erp", name="done", outcome="held"}', values: 0x90}
      - {series: 'leader_election_master_status{name="longshore-manager"}', values: 1x60 0x30}
    alert_rule_test:
      - alertname: LongshoreStalled
        eval_time: 1h
        exp_alerts:
          - exp_labels: {kind: ImportBatch, namespace: erp, name: over-quota, severity: warning}
            exp_annotations: {summary: ImportBatch erp/over-quota has failed or cannot start}
      - alertname: LongshoreWaiting
        eval_time: 1h
        exp_alerts:
          - exp_labels: {kind: ImportBatch, namespace: erp, name: queued, severity: warning}
            exp_annotations: {summary: ImportBatch erp/queued has waited for 30 minutes}
      - alertname: LongshoreNoProgress
        eval_time: 1h
        exp_alerts:
          - exp_labels: {kind: ImportBatch, namespace: erp, name: stuck, severity: warning}
            exp_annotations: {summary: ImportBatch erp/stuck is running but not advancing}
      - alertname: LongshoreRowsLeftOut
        eval_time: 1h
        exp_alerts:
          - exp_labels: {kind: ImportBatch, namespace: erp, name: done, severity: info, outcome: rejected}
            exp_annotations: {summary: ImportBatch erp/done succeeded with 4 rejected rows}
      - {alertname: LongshoreNoLeader, eval_time: 1h}
      - alertname: LongshoreNoLeader
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No Longshore manager is leading, so no step starts and no schedule ticks"}
  - interval: 1m
    input_series:
      - {series: 'longshore_stalled{kind="ImportBatch", namespace="erp", name="frequent"}', values: 1 1 1 1 0 1 1 1 1 0 1 1 1 1 0 1 1 1 1 0 1}
      - {series: 'longshore_consecutive_failures{kind="ImportBatch", namespace="erp", name="frequent"}', values: 1x4 2x4 3x4 4x5}
      - {series: 'longshore_next_run_timestamp_seconds{kind="ImportBatch", namespace="erp", name="frequent"}', values: 300+60x20}
      - {series: 'longshore_consecutive_failures{kind="ImportBatch", namespace="erp", name="recovered"}', values: 1x4 0x15}
      - {series: 'longshore_next_run_timestamp_seconds{kind="ImportBatch", namespace="erp", name="recovered"}', values: 300+60x20}
      - {series: 'longshore_phase{kind="ConversionRun", namespace="erp", name="go-live", phase="AwaitingApproval"}', values: 1x300}
    alert_rule_test:
      - {alertname: LongshoreStalled, eval_time: 20m}
      - alertname: LongshoreFeedFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {kind: ImportBatch, namespace: erp, name: frequent, severity: warning}
            exp_annotations: {summary: "ImportBatch erp/frequent has failed, and no later tick has succeeded"}
      - {alertname: LongshoreAwaitingApproval, eval_time: 3h}
      - alertname: LongshoreAwaitingApproval
        eval_time: 5h
        exp_alerts:
          - exp_labels: {kind: ConversionRun, namespace: erp, name: go-live, severity: warning}
            exp_annotations: {summary: ConversionRun erp/go-live has awaited approval for 4 hours}
