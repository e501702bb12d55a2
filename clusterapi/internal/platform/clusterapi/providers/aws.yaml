name: AWS
match: [AWSMachine.infrastructure.cluster.x-k8s.io]
cloud: AWS
source: kubernetes-sigs/cluster-api-provider-aws 2cf09d785
run: false
limits: An instance that EC2 no longer lists, even as terminated, ends as a Timeout.
