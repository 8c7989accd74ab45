# For `promtool test rules`. Each series has one sample a minute.
rule_files: [alerts.yml]
tests:
  - name: a restart raises no alert, and an outage does until it ends
    input_series:
      - series: pqiot_problem{device="roof", code="gateway-offline", severity="failed"}
        values: 1x3 stale _x5 1x15 stale
    alert_rule_test:
      - { eval_time: 15m, alertname: PqiotFailure }
      - eval_time: 21m
        alertname: PqiotFailure
        exp_alerts:
          - exp_labels: { device: roof, code: gateway-offline, severity: critical }
            exp_annotations:
              summary: "roof: gateway-offline"
              description: &where The fleet page and `pqiot fleet` have the cause and the remedy.
      - { eval_time: 21m, alertname: PqiotWarning }
      - { eval_time: 27m, alertname: PqiotFailure }

  - name: a warning names its node, if it has one
    input_series:
      - series: pqiot_problem{device="roof", node="shed", code="node-overdue", severity="warning"}
        values: 1x40
      - series: pqiot_problem{device="broker", code="disk-filling", severity="warning"}
        values: 1x40
    alert_rule_test:
      - { eval_time: 29m, alertname: PqiotWarning }
      - { eval_time: 31m, alertname: PqiotFailure }
      - eval_time: 31m
        alertname: PqiotWarning
        exp_alerts:
          - exp_labels: { device: roof, node: shed, code: node-overdue, severity: warning }
            exp_annotations: { summary: "roof/shed: node-overdue", description: *where }
          - exp_labels: { device: broker, code: disk-filling, severity: warning }
            exp_annotations: { summary: "broker: disk-filling", description: *where }

  - name: a collector that stops is noticed
    input_series:
      - series: up{job="pqiot"}
        values: 1x9 0x9
    alert_rule_test:
      - { eval_time: 12m, alertname: PqiotCollectorDown }
      - eval_time: 16m
        alertname: PqiotCollectorDown
        exp_alerts: &down
          - exp_labels: { job: pqiot, severity: critical }
            exp_annotations:
              summary: The fleet's metrics cannot be read, so no other pqiot alert can fire

  - name: so is a job of another name
    input_series:
      - series: up{job="farm"}
        values: 1x9
    alert_rule_test:
      - { eval_time: 6m, alertname: PqiotCollectorDown, exp_alerts: *down }

  - name: only new losses count
    input_series:
      - series: pqiot_queue_dropped_readings_total{gateway="roof"}
        values: 40x9 50x90
    alert_rule_test:
      - { eval_time: 9m, alertname: PqiotReadingsDropped }
      - eval_time: 11m
        alertname: PqiotReadingsDropped
        exp_alerts:
          - exp_labels: { gateway: roof, severity: critical }
            exp_annotations: { summary: roof has deleted readings that it could not deliver }
      - { eval_time: 80m, alertname: PqiotReadingsDropped }
