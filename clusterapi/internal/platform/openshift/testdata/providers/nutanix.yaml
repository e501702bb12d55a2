- name: a failed launch has another cloud's words
  source: pkg/actuators/machine/reconciler.go at 246b53bf
  want: None
  objects:
    - apiVersion: machine.openshift.io/v1beta1
      kind: Machine
      spec: {providerSpec: {value: {kind: NutanixMachineProviderConfig}}}
      status:
        phase: Provisioning
        conditions:
          - {type: InstanceExists, status: "False", severity: Warning, reason: InstanceNotCreated, message: Instance has not been created}
        providerStatus:
          conditions:
            - {type: MachineCreation, status: "False", reason: MachineCreationFailed, message: insufficient resources}

- name: the spec is not valid
  source: pkg/actuators/machine/reconciler.go at 246b53bf
  want: Error
  objects:
    - apiVersion: machine.openshift.io/v1beta1
      kind: Machine
      spec: {providerSpec: {value: {kind: NutanixMachineProviderConfig}}}
      status:
        phase: Failed
        errorReason: InvalidConfiguration
        errorMessage: "m: failed in validating machine providerSpec: no such subnet"
        conditions:
          - {type: InstanceExists, status: "False", severity: Warning, reason: InstanceNotCreated, message: Instance has not been created}
