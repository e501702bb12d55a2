- name: no host is free
  source: controllers/infrastructure/byomachine_controller.go at df816565
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: ByoMachine
      status:
        conditions:
          - type: BYOHostReady
            status: "False"
            severity: Info
            reason: BYOHostsUnavailable
