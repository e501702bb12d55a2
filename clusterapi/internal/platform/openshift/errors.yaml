- class: Waiting
  any: [no available host]
- class: Vanished
  any: [InstanceTerminated, is in a terminated state]
