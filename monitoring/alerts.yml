# Alert rules for Prometheus (docs/field/fleet.md). pqiot finds the problems, so these rules only
# say how long one must last. They expect the scrape job to be called pqiot.
groups:
  - name: pqiot
    rules:
      - alert: PqiotCollectorDown
        expr: up{job="pqiot"} == 0 or absent(up{job="pqiot"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The fleet's metrics cannot be read, so no other pqiot alert can fire

      # A gateway's restart or update takes less.
      - alert: PqiotFailure
        expr: pqiot_problem{severity="failed"} > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.device }}: {{ $labels.code }}"
          description: The fleet page and `pqiot fleet` have the cause and the remedy.

      - alert: PqiotWarning
        expr: pqiot_problem{severity="warning"} > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.device }}{{ with $labels.node }}/{{ . }}{{ end }}: {{ $labels.code }}"
          description: The fleet page and `pqiot fleet` have the cause and the remedy.

      - alert: PqiotReadingsDropped
        expr: increase(pqiot_queue_dropped_readings_total[1h]) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.gateway }} has deleted readings that it could not deliver"
