- name: a launch fails and is tried again
  source: pkg/actuators/machine/{reconciler,instances}.go at bc7c3eec
  want: None
  objects:
    - apiVersion: machine.openshift.io/v1beta1
      kind: Machine
      spec: {providerSpec: {value: {kind: PowerVSMachineProviderConfig}}}
      status:
        phase: Provisioning
        conditions:
          - {type: InstanceExists, status: "False", severity: Warning, reason: InstanceNotCreated, message: Instance has not been created}
        providerStatus:
          conditions:
            - type: MachineCreation
              status: "False"
              reason: MachineCreationFailed
              message: "error creating powervs instance: context deadline exceeded"
