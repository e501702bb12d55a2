- name: the instance has failed
  source: internal/controllers/powervs/ibmpowervsmachine_controller.go at 290ac1e5
  want: Error
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
      kind: IBMPowerVSMachine
      status:
        instanceState: ERROR
        conditions:
          - type: InstanceReady
            status: "False"
            reason: InstanceErrored
            message: Unknown error

- name: a launch is tried again
  source: internal/controllers/powervs/ibmpowervsmachine_controller.go at 290ac1e5
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
      kind: IBMPowerVSMachine
      status:
        conditions:
          - type: InstanceReady
            status: "False"
            reason: InstanceProvisionFailed
            message: "failed to create PowerVS instance via SDK: context deadline exceeded"
