groups:
  - name: scaletx
    rules:
      - alert: ScaletxGroupShort
        expr: max without (instance, pod) (scaletx_group_shortfall_replicas) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} is short of nodes. Run: scaletx status {{ $labels.group }}"
          runbook_url: https://github.com/scaletx/scaletx/blob/main/docs/troubleshooting.md#scaletxgroupshort
      - alert: ScaletxScaleUpsFailing
        expr: sum without (instance, pod) (increase(scaletx_rollbacks_total{class!="None"}[30m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: "Scale-ups keep being rolled back, with the class {{ $labels.class }}. Run: scaletx status -A"
          runbook_url: https://github.com/scaletx/scaletx/blob/main/docs/troubleshooting.md#scaletxscaleupsfailing
      - alert: ScaletxTransactionStuck
        expr: max without (instance, pod) (scaletx_group_oldest_transaction_seconds) > 30 * 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A transaction on {{ $labels.group }} does not close. Run: scaletx status {{ $labels.group }}"
          runbook_url: https://github.com/scaletx/scaletx/blob/main/docs/troubleshooting.md#scaletxtransactionstuck
      - alert: ScaletxBystanderLost
        expr: sum without (instance, pod) (increase(scaletx_lost_bystanders_total[30m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "A working Machine went during a decrement that did not name it. See the BystanderLost Event."
          runbook_url: https://github.com/scaletx/scaletx/blob/main/docs/troubleshooting.md#scaletxbystanderlost
      - alert: ScaletxGroupMisconfigured
        expr: max without (instance, pod) (scaletx_group_misconfigured) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} is set up wrongly. Run: scaletx check {{ $labels.group }}"
          runbook_url: https://github.com/scaletx/scaletx/blob/main/docs/troubleshooting.md#scaletxgroupmisconfigured
      - alert: ScaletxNoLeader
        expr: max without (instance, pod) (scaletx_leader) == 0 or absent(scaletx_leader)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No scaletx leads, so nothing is scaled or recovered."
          runbook_url: https://github.com/scaletx/scaletx/blob/main/docs/troubleshooting.md#scaletxnoleader
