- name: a launch is refused
  source: internal/controller/onemachine_controller.go at b0d7bc1
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: ONEMachine
      status:
        ready: false
