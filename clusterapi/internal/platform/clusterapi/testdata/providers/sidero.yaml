- name: Talos is being installed, and there is no Node yet
  source: app/caps-controller-manager/controllers/metalmachine_controller.go at v0.6.13
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha3
      kind: MetalMachine
      spec:
        providerID: "sidero://4c4c4544"
      status:
        ready: true
        conditions:
          - type: ProviderSet
            status: "False"
            severity: Warning
            reason: ProviderUpdateFailed
            message: no matching nodes found
          - type: TalosInstalled
            status: "False"
            severity: Info
            reason: TalosInstallationInProgress
