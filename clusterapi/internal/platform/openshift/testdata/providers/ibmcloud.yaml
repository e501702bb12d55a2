- name: a launch fails and is tried again
  source: pkg/actuators/machine/reconciler.go at 2615d13b
  want: None
  objects:
    - apiVersion: machine.openshift.io/v1beta1
      kind: Machine
      spec: {providerSpec: {value: {kind: IBMCloudMachineProviderSpec}}}
      status:
        phase: Provisioning
        conditions:
          - {type: InstanceExists, status: "False", severity: Warning, reason: InstanceNotCreated, message: Instance has not been created}
        providerStatus:
          conditions:
            - {type: MachineCreated, status: "False", reason: MachineCreationFailed, message: context deadline exceeded}
