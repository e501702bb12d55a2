name: GCP
match: [gce]
cloud: GCP
source: kubermatic/machine-controller f1068332a
run: false
rules:
  # The provider calls every refusal of an insert terminal, but the controller tries again, and clears the error if that works.
  - class: Waiting
    any: [rateLimitExceeded]
