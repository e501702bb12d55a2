# The provider gives a failure the reason of a success.
- name: a datastore is full
  source: pkg/controller/vsphere/{reconciler,util}.go at 951196122
  want: Capacity
  objects:
    - apiVersion: machine.openshift.io/v1beta1
      kind: Machine
      spec: {providerSpec: {value: {kind: VSphereMachineProviderSpec}}}
      status:
        phase: Provisioning
        conditions:
          - {type: InstanceExists, status: "False", severity: Warning, reason: InstanceNotCreated, message: Instance has not been created}
        providerStatus:
          conditions:
            - type: MachineCreation
              status: "False"
              reason: MachineCreationSucceeded
              message: Insufficient disk space on datastore 'ds1'.

- name: a Machine waits for a static address
  source: pkg/controller/vsphere/{reconciler,util}.go at 951196122
  want: None
  objects:
    - apiVersion: machine.openshift.io/v1beta1
      kind: Machine
      spec: {providerSpec: {value: {kind: VSphereMachineProviderSpec}}}
      status:
        phase: Provisioning
        conditions:
          - {type: InstanceExists, status: "False", severity: Warning, reason: InstanceNotCreated, message: Instance has not been created}
        providerStatus:
          conditions:
            - {type: IPAddressClaimed, status: "False", reason: WaitingForIPAddress, message: Waiting on 1 IP address claims to be bound}
