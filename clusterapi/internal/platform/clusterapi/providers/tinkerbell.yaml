name: Tinkerbell
match: [TinkerbellMachine.infrastructure.cluster.x-k8s.io]
source: tinkerbell/cluster-api-provider-tinkerbell 35ff4e5
run: false
limits: It writes no error to the machine, so a lack of hardware and a failed workflow both end as a Timeout.
