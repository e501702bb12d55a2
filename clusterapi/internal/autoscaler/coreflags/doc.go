// Package coreflags reads those flags of cluster-autoscaler that also configure scaletx's provider.
// "The core" is the stock cluster-autoscaler binary, as opposed to its cloud provider.
//
//   - flags.go lists the flags.
//   - commandline.go picks them out of the core's arguments, and keeps the other arguments as they are.
//   - settings.go and discovery.go check their values, and give them types.
//   - provider.go has the providers whose place scaletx takes, and the groups that each one scales.
//   - engineconfig.go turns the settings into the configuration of an engine.
package coreflags
