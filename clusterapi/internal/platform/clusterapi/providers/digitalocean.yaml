name: DigitalOcean
match: [DOMachine.infrastructure.cluster.x-k8s.io]
cloud: DigitalOcean
source: kubernetes-sigs/cluster-api-provider-digitalocean d5a8016b
run: false
limits: A volume that cannot be created ends as a Timeout. The provider does not notice that a ready droplet has been deleted.
events:
  errors: [InstanceCreatingError]
  successes: [InstanceCreated]
