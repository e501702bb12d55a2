- name: a launch is refused for quota
  source: internal/service/scaleway/instance/instance.go at 453691a
  want: Quota
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
      kind: ScalewayMachine
      status:
        conditions:
          - type: InstanceReady
            status: "False"
            reason: ReconciliationFailed
            message: "failed to ensure server: error occurred while calling CreateServer: scaleway-sdk-go: quota exceeded(s): cp_servers_type_PRO2_S has reached its quota (5/5)"

- name: the server cannot be powered on
  source: internal/service/scaleway/instance/instance.go at 453691a
  want: Capacity
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
      kind: ScalewayMachine
      status:
        conditions:
          - type: InstanceReady
            status: "False"
            reason: ReconciliationFailed
            message: "failed to ensure server started: error occurred while calling ServerAction: scaleway-sdk-go: resource server is out of stock"

- name: the server was deleted
  source: internal/service/scaleway/instance/instance.go at 453691a
  want: Vanished
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
      kind: ScalewayMachine
      spec:
        providerID: "scaleway://instance/fr-par-1/1111"
      status:
        conditions:
          - type: InstanceReady
            status: "False"
            reason: ReconciliationFailed
            message: "failed to ensure server: providerID is already set on ScalewayMachine, but no existing server was found"
