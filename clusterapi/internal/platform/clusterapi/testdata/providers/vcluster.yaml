- name: the pod is pending
  source: controllers/vnodemachine_controller.go at v0.3.0-alpha.2
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      kind: VNodeMachine
      status:
        ready: false
        conditions:
          - type: PodProvisioned
            status: "False"
            severity: Info
