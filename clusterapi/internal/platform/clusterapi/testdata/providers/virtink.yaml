- name: the VM has stopped for good
  source: controllers/virtinkmachine_controller.go at v0.7.0
  want: Error
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: VirtinkMachine
      spec:
        providerID: "virtink://5f0c"
      status:
        failureReason: UpdateError
        failureMessage: VM has reached final state
