apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterapinodeclasses.karpenter.cluster.x-k8s.io
spec:
  group: karpenter.cluster.x-k8s.io
  scope: Cluster
  names:
    kind: ClusterAPINodeClass
    listKind: ClusterAPINodeClassList
    plural: clusterapinodeclasses
    singular: clusterapinodeclass
    shortNames: [capinc, capincs]
    categories: [karpenter]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Chooses the Cluster API groups that a NodePool may scale.
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              properties:
                scalableResourceSelector:
                  description: >-
                    Narrows the choice among the groups that have the label
                    node.cluster.x-k8s.io/karpenter-member. Without it, all of them are chosen.
                  type: object
                  x-kubernetes-map-type: atomic
                  properties:
                    matchLabels:
                      type: object
                      additionalProperties: {type: string}
                    matchExpressions:
                      type: array
                      x-kubernetes-list-type: atomic
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: {type: string}
                          operator: {type: string}
                          values:
                            type: array
                            x-kubernetes-list-type: atomic
                            items: {type: string}
            status:
              type: object
              properties:
                enrolments:
                  description: >-
                    A copy of each group's annotation scaletx.dev/enrolled, from which
                    scaletx puts it back after the group's manifest has been replaced.
                  type: array
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required: [group, record]
                    properties:
                      group: {type: string}
                      record: {type: string}
                conditions:
                  type: array
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string, maxLength: 316}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string, minLength: 1, maxLength: 1024}
                      message: {type: string, maxLength: 32768}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64, minimum: 0}
