name: IONOS Cloud
match: [IonosCloudMachine.infrastructure.cluster.x-k8s.io]
source: ionos-cloud/cluster-api-provider-ionoscloud de375f0
run: false
limits: It writes no error to the machine, so every failed launch ends as a Timeout.
