- name: no host is free
  source: pkg/services/baremetal/baremetal/baremetal.go at v1.1.8
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: HetznerBareMetalMachine
      status:
        conditions:
          - type: HostAssociateSucceeded
            status: "False"
            severity: Warning
            reason: NoAvailableHost
            message: no available host (all hosts are in use)
        v1beta2:
          conditions:
            - {type: HostAssociated, status: "False", reason: NoAvailableHost, message: no available host (all hosts are in use)}
