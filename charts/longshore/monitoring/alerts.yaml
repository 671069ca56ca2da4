groups:
  - name: longshore
    rules:
      - alert: LongshoreStalled
        expr: longshore_stalled == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has failed or cannot start"

      # Each tick ends the stall for a while, so a frequent feed is never stalled for long.
      - alert: LongshoreFeedFailing
        expr: longshore_consecutive_failures > 0 and longshore_next_run_timestamp_seconds
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has failed, and no later tick has succeeded"

      - alert: LongshoreAwaitingApproval
        expr: max without (phase) (longshore_phase{phase="AwaitingApproval"})
        for: 4h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has awaited approval for 4 hours"

      # A schedule waits too, before its first tick, but has no run yet.
      - alert: LongshoreWaiting
        expr: |
          max without (phase) (longshore_phase{phase=~"Pending|Waiting"})
            and longshore_run_duration_seconds and longshore_stalled == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has waited for 30 minutes"

      # In a run of many steps, a whole step is less than one percent.
      - alert: LongshoreNoProgress
        expr: |
          changes(longshore_progress_ratio[30m]) == 0
            and ignoring (phase) longshore_phase{phase="Running"}
            unless ignoring (outcome) changes(longshore_rows[30m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is running but not advancing"

      - alert: LongshoreRowsLeftOut
        expr: |
          longshore_rows{outcome=~"rejected|held"} > 0
            and ignoring (outcome, phase) longshore_phase{phase="Succeeded"}
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} succeeded with {{ $value }} {{ $labels.outcome }} rows"

      - alert: LongshoreNoLeader
        expr: absent(leader_election_master_status{name="longshore-manager"} == 1)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No Longshore manager is leading, so no step starts and no schedule ticks
