- name: a refused launch leaves the condition as it was
  source: internal/controller/ionoscloudmachine_controller.go at de375f0
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      kind: IonosCloudMachine
      status:
        ready: false
        conditions:
          - type: MachineProvisioned
            status: "False"
            severity: Info
            reason: WaitingForBootstrapData
