// Package karpenter is scaletx's cloud provider for Karpenter, and the
// scaletx-karpenter command that runs Karpenter's core on it.
package karpenter
