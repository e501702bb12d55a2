name: Hetzner bare metal
match: [HetznerBareMetalMachine.infrastructure.cluster.x-k8s.io]
source: syself/cluster-api-provider-hetzner v1.1.8
run: false
limits: A wait for a free host ends as a Timeout.
rules:
  - class: Waiting
    unmistakable: true
    any: [NoAvailableHost, no available host]
