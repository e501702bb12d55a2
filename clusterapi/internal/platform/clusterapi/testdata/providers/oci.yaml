# The condition has no message, and the provider tries again.
- name: a launch is refused, and no Event is read
  source: controllers/ocimachine_controller.go at f917d3c5
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: OCIMachine
      status:
        conditions: [{type: InstanceReady, status: "False", severity: Error, reason: InstanceProvisionFailed}]

- name: a launch is refused for a service limit
  source: controllers/ocimachine_controller.go at f917d3c5
  want: Quota
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: OCIMachine
      status:
        conditions: [{type: InstanceReady, status: "False", severity: Error, reason: InstanceProvisionFailed}]
    - kind: Event
      type: Warning
      reason: ReconcileError
      message: "Failed to reconcile OCIMachine: Error returned by Compute Service. Http Status Code: 400. Error Code: LimitExceeded. Opc request id: 1f0c. Message: The following service limits were exceeded: standard-e4-core-count. Request a service limit increase from the service limits page in the console.\nOperation Name: LaunchInstance"

- name: a launch is refused for a compartment's quota
  source: controllers/ocimachine_controller.go at f917d3c5
  want: Quota
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: OCIMachine
      status:
        conditions: [{type: InstanceReady, status: "False", severity: Error, reason: InstanceProvisionFailed}]
    - kind: Event
      type: Warning
      reason: ReconcileError
      message: "Failed to reconcile OCIMachine: Error returned by Compute Service. Http Status Code: 400. Error Code: QuotaExceeded. Opc request id: 1f0c. Message: The following compartment quotas were exceeded: standard-e4-core-count in policy 'ocid1.quota.oc1..a' by 2\nOperation Name: LaunchInstance"

- name: every fault domain is sold out
  source: controllers/ocimachine_controller.go at f917d3c5
  want: Capacity
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: OCIMachine
      status:
        conditions: [{type: InstanceReady, status: "False", severity: Error, reason: InstanceProvisionFailed}]
    - kind: Event
      type: Warning
      reason: ReconcileError
      message: "Failed to reconcile OCIMachine: failed to launch instance after trying all fault domains: Error returned by Compute Service. Http Status Code: 500. Error Code: InternalError. Opc request id: 1f0c. Message: Out of host capacity.\nOperation Name: LaunchInstance"

- name: a launch is throttled
  source: controllers/ocimachine_controller.go at f917d3c5
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: OCIMachine
      status:
        conditions: [{type: InstanceReady, status: "False", severity: Error, reason: InstanceProvisionFailed}]
    - kind: Event
      type: Warning
      reason: ReconcileError
      message: "Failed to reconcile OCIMachine: Error returned by Compute Service. Http Status Code: 429. Error Code: TooManyRequests. Opc request id: 1f0c. Message: Too many requests for the user\nOperation Name: LaunchInstance"

- name: a later try has worked
  source: controllers/ocimachine_controller.go at f917d3c5
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: OCIMachine
      spec: {providerID: "oci://ocid1.instance.oc1..a"}
      status:
        conditions: [{type: InstanceReady, status: "False", severity: Info, reason: InstanceNotReady}]
    - kind: Event
      type: Warning
      reason: ReconcileError
      message: "Failed to reconcile OCIMachine: Error returned by Compute Service. Http Status Code: 400. Error Code: LimitExceeded. Opc request id: 1f0c. Message: The following service limits were exceeded: standard-e4-core-count. Request a service limit increase from the service limits page in the console.\nOperation Name: LaunchInstance"

- name: an instance is terminated
  source: controllers/ocimachine_controller.go at f917d3c5
  want: Vanished
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: OCIMachine
      spec: {providerID: "oci://ocid1.instance.oc1..a"}
      status:
        failureReason: CreateError
        failureMessage: Instance status "TERMINATED" is unexpected
        conditions: [{type: InstanceReady, status: "False", severity: Error, reason: InstanceProvisionFailed}]

- name: an instance is terminating
  source: controllers/ocimachine_controller.go at f917d3c5
  want: Vanished
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: OCIMachine
      spec: {providerID: "oci://ocid1.instance.oc1..a"}
      status:
        failureReason: CreateError
        failureMessage: Instance status "TERMINATING" is unexpected
        conditions: [{type: InstanceReady, status: "False", severity: Error, reason: InstanceProvisionFailed}]
