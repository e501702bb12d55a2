- name: a refused launch looks like one that is under way
  source: controllers/vcdmachine_controller.go at adc480c6
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
      kind: VCDMachine
      status:
        conditions:
          - type: BootstrapExecSucceeded
            status: "False"
            severity: Info
            reason: Bootstrapping
