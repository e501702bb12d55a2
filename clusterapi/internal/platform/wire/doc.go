// Package wire reads the fields of a machine API's objects from their unstructured form, and draws no conclusions from them.
//
// The machine APIs descend from one design, so [Machine] and [Group] hold the fields that they have between them, from every
// API version at once. A field that an object lacks is zero. A platform reads any further field of its own through [Fields].
package wire
