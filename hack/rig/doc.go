// Package rig runs a real Kubernetes cluster with Cluster API as plain processes.
//
// A program calls [Enter] first, then [Start]. The management cluster has etcd,
// kube-apiserver, kube-controller-manager, kube-scheduler and the Cluster API
// manager. Nodes are kubemark hollow kubelets, which a small infrastructure
// provider starts. A [Proxy] injects faults between the product and an API server.
package rig
