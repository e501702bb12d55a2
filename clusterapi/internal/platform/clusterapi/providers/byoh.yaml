name: Bring Your Own Host
match: [ByoMachine.infrastructure.cluster.x-k8s.io]
source: vmware-tanzu/cluster-api-provider-bringyourownhost df816565
run: false
limits: A lack of hosts ends as a Timeout. So does a failed bootstrap, which shows only on the ByoHost.
rules:
  - class: Waiting
    any: [BYOHostsUnavailable]
