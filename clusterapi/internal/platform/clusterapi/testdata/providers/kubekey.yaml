- name: KubeKey 3 has no free host
  source: controllers/kkmachine/kkmachine_controller.go at 44214fea
  want: None
  objects:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: KKMachine}}
      status:
        conditions: [{type: InfrastructureReady, status: "False", reason: NotReady, message: "0 of 2 completed"}]
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: KKMachine
      status:
        conditions:
          - type: InstanceReady
            status: "False"
            severity: Error
            reason: InstanceBootstrapFailed
            message: unassigned instance not found

- name: KubeKey 4 fails to add a node
  source: pkg/controllers/infrastructure/kkmachine_controller.go at 1c3204b1
  want: Error
  objects:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: KKMachine}}
      status:
        conditions: [{type: InfrastructureReady, status: "False", reason: NotReady, message: "0 of 2 completed"}]
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: KKMachine
      status:
        failureReason: add node failed
        failureMessage: add_node playbook "m" run failed
