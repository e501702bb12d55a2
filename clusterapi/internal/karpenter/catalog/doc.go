// Package catalog presents groups to Karpenter's core as instance types, offerings and prices. It writes nothing.
//
// A ClusterAPINodeClass selects groups. Each becomes a [Group], which adds the labels that its nodes will have and
// says whether Karpenter may use it. The groups that share an instance type label are one InstanceType to the
// core, and each of them is one Offering of that type.
//
//   - catalog.go lists the groups of a NodeClass.
//   - availability.go says which can serve a claim now, and fallback.go keeps a pod from going back to one that it has just tried.
//   - group.go is the [Group], with the reasons for which one cannot be used.
//   - labels.go and taints.go work out the labels and taints of a group's nodes.
//   - instancetype.go, requirements.go and resources.go build the InstanceTypes and Offerings.
//   - price.go prices them, and overlay.go applies NodeOverlays.
//   - nodepool.go reads a NodePool's requirements, and fit.go matches groups with a NodeClaim's.
//   - machine.go describes one Machine to the core: as a NodeClaim, by its labels, and by its drift.
package catalog
