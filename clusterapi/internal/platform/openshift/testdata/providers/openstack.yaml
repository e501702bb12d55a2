# Nova's reply is only in the provider's log.
- name: a launch is refused
  source: pkg/machine/actuator.go at 6b30092b
  want: None
  objects:
    - apiVersion: machine.openshift.io/v1beta1
      kind: Machine
      spec: {providerSpec: {value: {kind: OpenstackProviderSpec}}}
      status:
        phase: Provisioning
        conditions:
          - {type: InstanceExists, status: "False", severity: Warning, reason: InstanceNotCreated, message: Instance has not been created}

- name: the spec names a flavor that does not exist
  source: pkg/machine/actuator.go at 6b30092b
  want: Error
  objects:
    - apiVersion: machine.openshift.io/v1beta1
      kind: Machine
      spec: {providerSpec: {value: {kind: OpenstackProviderSpec}}}
      status:
        phase: Failed
        errorReason: InvalidConfiguration
        errorMessage: "Machine validation failed: Can't find a flavor with name m1.huge"
        conditions:
          - {type: InstanceExists, status: "False", severity: Warning, reason: InstanceNotCreated, message: Instance has not been created}
