- name: no host is free
  source: controllers/metal3machine_controller.go at 2f6d76b8
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: Metal3Machine
      status:
        conditions:
          - type: AssociateBareMetalHost
            status: "False"
            reason: AssociateBareMetalHostFailed
            message: failed to associate the Metal3Machine to a BareMetalHost
        deprecated:
          v1beta1:
            conditions:
              - type: AssociateBMH
                status: "False"
                severity: Error
                reason: AssociateBMHFailed
                message: no available host found. Requeuing

- name: a wait for a host has another cloud's words
  source: controllers/metal3machine_controller.go at 2f6d76b8
  want: None
  objects:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Machine}}
      status:
        conditions: [{type: InfrastructureReady, status: "False", reason: NotReady, message: "0 of 2 completed"}]
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: Metal3Machine
      status:
        conditions:
          - {type: AssociateBareMetalHost, status: "False", reason: AssociateBareMetalHostFailed, message: insufficient resources}

- name: a wait for a host beats a failure field
  source: controllers/metal3machine_controller.go at 2f6d76b8
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: Metal3Machine
      status:
        failureReason: Insufficient resources
        conditions:
          - {type: AssociateBMH, status: "False", severity: Error, reason: AssociateBMHFailed, message: no available host found}
