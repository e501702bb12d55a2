apiVersion: v2
name: scaletx
description: Transactional node scaling and recovery for Cluster API, Kubermatic and OpenShift
type: application
version: 0.2.0
appVersion: v0.2.0
kubeVersion: ">=1.32.0-0"
home: https://github.com/scaletx/scaletx
annotations:
  artifacthub.io/license: Apache-2.0
