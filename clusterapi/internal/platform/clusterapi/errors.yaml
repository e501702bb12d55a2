- class: Waiting
  any: [no available host, AssociateBareMetalHostFailed]
- class: Vanished
  any: [InstanceTerminated, has been deleted while the Machine still exists]
- class: Error
  any: [InstanceStateError]
