- name: the server was deleted
  source: internal/controller/cloudscalemachine_server.go at 48024c88
  want: Vanished
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: CloudscaleMachine
      status:
        serverID: "47cec963"
        conditions:
          - type: ServerReady
            status: "False"
            reason: ServerDeletedExternally
            message: Server 47cec963 was deleted outside of CAPI

- name: the server is starting
  source: internal/controller/cloudscalemachine_server.go at 48024c88
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: CloudscaleMachine
      status:
        serverID: "47cec963"
        conditions:
          - type: ServerReady
            status: "False"
            reason: ServerStarting
            message: Server is being created
