name: MAAS
match: [MaasMachine.infrastructure.cluster.x-k8s.io]
source: spectrocloud/cluster-api-provider-maas v0.9.0
run: false
limits: A lack of hosts and a failed deployment are both retried, and end as a Timeout.
rules:
  - class: Waiting
    any:
      - No available machine matches constraints
      # These two come in the failure fields, but the provider goes on trying to deploy the host.
      - Maas machine state "
      - MaaS m state "
