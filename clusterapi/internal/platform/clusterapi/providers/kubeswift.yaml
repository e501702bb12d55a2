name: KubeSwift
match: [KubeSwiftMachine.infrastructure.cluster.x-k8s.io]
source: kubeswift-io/cluster-api-provider-kubeswift 1797044
run: false
limits: A guest that fails or finds no node leaves no cause in the status, so it ends as a Timeout.
rules:
  # A ResourceQuota limits the number of SwiftGuests.
  - class: Quota
    all: [ensuring SwiftGuest]
    any: ["exceeded quota:"]
