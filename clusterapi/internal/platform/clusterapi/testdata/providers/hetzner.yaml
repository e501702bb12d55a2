- name: a launch is refused for a limit
  source: pkg/services/hcloud/server/server.go at v1.1.8
  want: Quota
  objects:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: HCloudMachine}}
      status:
        conditions: [{type: InfrastructureReady, status: "False", reason: NotReady, message: "0 of 2 completed"}]
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: HCloudMachine
      status:
        conditions:
          - type: ServerCreateSucceeded
            status: "False"
            severity: Warning
            reason: ServerCreateFailedReason
            message: 'failed to create HCloud server "m" in "fsn1" (type "cpx31"): server limit reached (resource_limit_exceeded, 1f0c)'
        v1beta2:
          conditions:
            - type: ServerCreated
              status: "False"
              reason: CreationFailed
              message: 'failed to create HCloud server "m" in "fsn1" (type "cpx31"): server limit reached (resource_limit_exceeded, 1f0c)'

- name: a location is sold out
  source: pkg/services/hcloud/server/server.go at v1.1.8
  want: Capacity
  objects:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: HCloudMachine}}
      status:
        conditions: [{type: InfrastructureReady, status: "False", reason: NotReady, message: "0 of 2 completed"}]
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: HCloudMachine
      status:
        conditions:
          - type: ServerCreateSucceeded
            status: "False"
            severity: Error
            reason: ServerCreateFailedIrrecoverableError
            message: "Server creation failed with an irrecoverable error: error during placement (resource_unavailable, 1f0c)."
        v1beta2:
          conditions:
            - type: ServerCreated
              status: "False"
              reason: CreationFailedIrrecoverably
              message: "Server creation failed with an irrecoverable error: error during placement (resource_unavailable, 1f0c)."

- name: a launch has invalid input
  source: pkg/services/hcloud/server/server.go at v1.1.8
  want: Error
  objects:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: HCloudMachine}}
      status:
        conditions: [{type: InfrastructureReady, status: "False", reason: NotReady, message: "0 of 2 completed"}]
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: HCloudMachine
      status:
        conditions:
          - type: ServerCreateSucceeded
            status: "False"
            severity: Error
            reason: ServerCreateFailedIrrecoverableError
            message: "Server creation failed with an irrecoverable error: invalid input in field 'name' (invalid_input, 1f0c)."
        v1beta2:
          conditions:
            - type: ServerCreated
              status: "False"
              reason: CreationFailedIrrecoverably
              message: "Server creation failed with an irrecoverable error: invalid input in field 'name' (invalid_input, 1f0c)."

- name: a launch is throttled
  source: pkg/services/hcloud/server/server.go at v1.1.8
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: HCloudMachine
      status:
        conditions:
          - type: HetznerAPIReachable
            status: "False"
            severity: Warning
            reason: RateLimitExceeded
            message: exceeded hcloud rate limit with calling function "CreateServer"

- name: a server is booting
  source: pkg/services/hcloud/server/server.go at v1.1.8
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: HCloudMachine
      spec: {providerID: "hcloud://1"}
      status:
        conditions:
          - type: ServerProvisioned
            status: "False"
            severity: Info
            reason: ProvisioningServer
            message: Provisioning and rebooting server
        v1beta2:
          conditions:
            - {type: ServerProvisioned, status: "False", reason: ProvisioningServer, message: Provisioning and rebooting server}

# From v1.1.0, the provider does not create another server.
- name: a server is no longer available
  source: pkg/services/hcloud/server/server.go at v1.1.8
  want: Vanished
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: HCloudMachine
      spec: {providerID: "hcloud://1"}
      status:
        bootState: ProvisioningFailed
        conditions:
          - type: ServerAvailable
            status: "False"
            severity: Warning
            reason: NoHCloudServerFound
            message: hcloud server ("hcloud://1") no longer available. Setting MachineError.
        v1beta2:
          conditions:
            - type: ServerAvailable
              status: "False"
              reason: NotFound
              message: hcloud server ("hcloud://1") no longer available. Setting MachineError.

# Nothing clears ExternallyRemediated after a reboot that has worked.
- name: a server was rebooted by remediation
  source: pkg/services/hcloud/remediation/remediation.go at v1.1.8
  want: None
  objects:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: HCloudMachine}}
      status:
        conditions:
          - {type: InfrastructureReady, status: "True", reason: Ready}
          - {type: HealthCheckSucceeded, status: "True", reason: Succeeded}
          - {type: ExternallyRemediated, status: "False", reason: WaitingForRemediation}
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: HCloudMachine
      spec: {providerID: "hcloud://1"}
      status:
        ready: true
