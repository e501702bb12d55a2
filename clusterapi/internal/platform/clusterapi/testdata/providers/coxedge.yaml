- name: the task has failed
  source: controllers/coxmachine_controller.go at ff7bb5c
  want: Error
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: CoxMachine
      status:
        taskStatus: FAILURE
        conditions:
          - type: CoxMachineReady
            status: "False"
            severity: Info
            reason: FailedWorkloadReconcile
            message: provisioning of workload failed

- name: the instance is not there yet
  source: controllers/coxmachine_controller.go at ff7bb5c
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: CoxMachine
      status:
        conditions:
          - type: CoxMachineReady
            status: "False"
            severity: Info
            reason: InstanceNotReady
            message: Instance not deployed yet.
