- name: no host is free
  source: controllers/maasmachine_controller.go at v0.9.0
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: MaasMachine
      status:
        conditions:
          - type: MachineDeployed
            status: "False"
            reason: MachineDeployFailed
            message: 'failed to deploy MaasMachine instance: Unable to allocate machine: status: 409, message: No available machine matches constraints: [(''cpu_count'', [''4''])] (resolved to "cpu_count=4.0")'

- name: the host is in a state that the provider does not know
  source: controllers/maasmachine_controller.go at v0.9.0
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: MaasMachine
      status:
        machineState: Commissioning
        failureReason: UpdateError
        failureMessage: 'MaaS m state "Commissioning" is undefined'

- name: the host is new
  source: controllers/maasmachine_controller.go at v0.9.0
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: MaasMachine
      status:
        machineState: New
        failureReason: UpdateError
        failureMessage: 'Maas machine state "New" is unexpected'
        conditions:
          - type: MachineDeployed
            status: "False"
            reason: MachineTerminatedReason
