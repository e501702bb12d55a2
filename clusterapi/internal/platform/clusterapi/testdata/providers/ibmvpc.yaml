- name: a launch is refused for quota
  source: internal/controllers/vpc/ibmvpcmachine_controller.go and pkg/cloud/scope/vpc/machine.go at 290ac1e5
  want: Quota
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: IBMVPCMachine
      status:
        ready: false
    - kind: Event
      type: Warning
      reason: FailedCreateInstance
      message: "Failed instance creation - &{%!s(*vpcv1.InstancePrototype=&{}) map[]}, Creating a new instance will put the user over quota. Allocated: 200, Requested: 4, Quota: 200"

- name: the instance has failed
  source: internal/controllers/vpc/ibmvpcmachine_controller.go and pkg/cloud/scope/vpc/machine.go at 290ac1e5
  want: Error
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: IBMVPCMachine
      spec:
        providerID: "ibm://account///cluster/0717-1234"
      status:
        instanceState: failed
        failureReason: UpdateError
        failureMessage: ""
        conditions:
          - type: InstanceReady
            status: "False"
            severity: Error
            reason: InstanceErrored
