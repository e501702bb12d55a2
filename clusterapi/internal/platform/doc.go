// Package machineapi turns a machine API's objects into small typed views, and
// intents into writes. Whatever differs between platforms and API versions
// lives here.
//
// It reads and writes objects as unstructured data, so an update keeps every
// field that this package does not know. It needs only the verbs get, list,
// watch and update, and delete where that is granted.
package platform
