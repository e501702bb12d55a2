name: Scaleway
match: [scaleway]
source: kubermatic/machine-controller f1068332a
run: false
rules:
  - class: Quota
    any: [rejected due to insufficient quotas]
