// Package autoscaler is scaletx's provider for cluster-autoscaler: a server
// for the externalgrpc protocol ([NewServer]), and [Launch], which runs the stock binary
// against one.
package autoscaler
