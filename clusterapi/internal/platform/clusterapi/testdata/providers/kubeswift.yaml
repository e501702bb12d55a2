- name: a ResourceQuota refuses the guest
  source: internal/controller/kubeswiftmachine_controller.go and internal/backend/swiftguest.go at 1797044
  want: Quota
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      kind: KubeSwiftMachine
      status:
        conditions:
          - type: Ready
            status: "False"
            reason: VMFailed
            message: 'ensuring SwiftGuest: swiftguests.swift.kubeswift.io "worker-1" is forbidden: exceeded quota: guests, requested: count/swiftguests.swift.kubeswift.io=1, used: count/swiftguests.swift.kubeswift.io=5, limited: count/swiftguests.swift.kubeswift.io=5'

- name: the guest has failed, and the provider keeps looking at it
  source: internal/controller/kubeswiftmachine_controller.go and internal/backend/swiftguest.go at 1797044
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      kind: KubeSwiftMachine
      status:
        conditions:
          - type: Ready
            status: "False"
            reason: VMFailed
            message: SwiftGuest default/worker-1 reported phase Failed
