name: KubeKey
match: [KKMachine.infrastructure.cluster.x-k8s.io]
source: kubesphere/kubekey 1c3204b1
run: false
limits: A wait for a free host ends as a Timeout.
rules:
  # KubeKey 3 writes this. KubeKey 4 waits for a host without a word.
  - class: Waiting
    unmistakable: true
    any: [unassigned instance not found]
