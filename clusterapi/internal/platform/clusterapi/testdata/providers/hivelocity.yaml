- name: no device is free
  source: pkg/services/hivelocity/device/device.go at 5c192f52
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      kind: HivelocityMachine
      status:
        conditions:
          - type: DeviceAssociateSucceeded
            status: "False"
            severity: Warning
            reason: NoAvailableDevice
            message: "no available device found (selector: {MatchLabels:map[] MatchExpressions:[]}) ()"

- name: a provisioned device is gone
  source: pkg/services/hivelocity/device/device.go at 5c192f52
  want: Vanished
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      kind: HivelocityMachine
      spec:
        providerID: "hivelocity://123"
      status:
        failureReason: UpdateError
        failureMessage: device not found
        conditions:
          - type: DeviceReady
            status: "False"
            severity: Error
            reason: DeviceNotFound
            message: device 0 not found

- name: the API limits the rate of calls
  source: pkg/services/hivelocity/device/device.go at 5c192f52
  want: None
  objects:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      kind: HivelocityMachine
      status:
        conditions:
          - type: RateLimitExceeded
            status: "False"
            severity: Warning
            reason: RateLimitExceeded
            message: 'exceeded hivelocity rate limit with calling function: "ListDevices"'
