// Package externalgrpc holds the messages and stubs of cluster-autoscaler's
// protocol for external providers. "make generate" writes them from the .proto.
package externalgrpc
