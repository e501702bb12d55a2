- name: no hardware is free
  source: controller/machine/scope.go at 35ff4e5
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: TinkerbellMachine
      status: {}
