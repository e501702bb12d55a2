- name: no host is free
  source: pkg/cloud/baremetal/actuators/machine/actuator.go at f2b0db19
  want: None
  objects:
    - apiVersion: machine.openshift.io/v1beta1
      kind: Machine
      spec: {providerSpec: {value: {kind: BareMetalMachineProviderSpec}}}
      status:
        phase: Provisioning
        errorReason: InsufficientResources
        errorMessage: No available BareMetalHost found
        conditions:
          - {type: InstanceExists, status: "False", severity: Warning, reason: InstanceNotCreated, message: Instance has not been created}
