name: VMware Cloud Director
match: [VCDMachine.infrastructure.cluster.x-k8s.io]
source: vmware/cluster-api-provider-cloud-director adc480c6
run: false
limits: It writes no error to the machine, so every failed launch ends as a Timeout.
