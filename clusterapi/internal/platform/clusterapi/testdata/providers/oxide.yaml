- name: the provider has deleted the instance, as it was asked to
  source: internal/controller/oxidemachine_controller.go at fe3be55c
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      kind: OxideMachine
      status:
        conditions:
          - type: Ready
            status: "False"
            reason: InstanceDeleted
