# Alerts on Assay's metrics. List this file under rule_files in prometheus.yml.
# The label `cause` may change with each run, so the rules leave it out.
groups:
  - name: assay
    rules:
      - alert: AssayNodeFault
        expr: max without (cause) (assay_fault{host!="", action!="retest"})
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.host }}{{ with $labels.gpu }} GPU {{ . }}{{ end }}{{ with $labels.port }} port {{ . }}{{ end }}:
            {{ $labels.problem }}. Action: {{ $labels.action }}.

      - alert: AssayNodeNeedsRetest
        expr: max without (cause) (assay_fault{host!="", action="retest"})
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.host }}{{ with $labels.gpu }} GPU {{ . }}{{ end }}{{ with $labels.port }} port {{ . }}{{ end }}:
            {{ $labels.problem }}, which is not yet confirmed. Test the idle node again.

      - alert: AssayNodeNotJudged
        expr: assay_node_verdict{verdict=~"incomplete|no reference"}
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.host }}: {{ $labels.verdict }}. Run assay check on its result to see what is missing."

      - alert: AssayFabricFault
        expr: max without (cause) (assay_fault{fabric!=""})
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.fabric }}: {{ $labels.problem }}. Drain no node for it."

      # A prolog tests a GPU only when a job starts on it, so allow for your longest job.
      - alert: AssayResultStale
        expr: time() - assay_result_timestamp_seconds > 7 * 24 * 3600
        labels:
          severity: warning
        annotations:
          summary: "The verdict on {{ $labels.host }} rests on a test from {{ $value | humanizeDuration }} ago."

      # The prolog removes its file if it cannot write it, so that no old pass stands.
      - alert: AssayMetricsGone
        expr: max by (host) (last_over_time(assay_node_healthy[1d])) unless on (host) assay_node_healthy
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.host }} no longer reports a verdict."
