// Package provisioningrequest serves the ProvisioningRequests of the class atomic.scaletx.dev, under either autoscaler.
// Such a request, as Kueue makes one for each job, asks for room for a set of pods. It gets all the Nodes that this takes, or none.
//
// # The life of a request
//
//  1. Its pod templates are read (demand.go), and package fit works out how many Nodes of each group they need.
//  2. The cheapest group that can grow by that many is chosen (choose.go), when it is the request's turn (turns.go).
//  3. That attempt is written to the request's status (progress.go). Only then does the engine open an all-or-nothing scale-up (start.go).
//  4. The scale-up is followed (attempt.go). If it is rolled back, the group's failure is written to the status, and the request goes back to 2. With no group left, it is Failed.
//  5. If it commits, the Nodes are labelled for the request, and it is Provisioned. When their booking ends, it is BookingExpired (answer.go).
//
// The scale-up's ID is made from the request's UID and the number of the attempt. So after a crash, the next leader finds it from the status,
// and it rolls back any scale-up that no request is waiting for (abandoned.go). Requests therefore need no finalizer.
//
// controller.go runs those steps, watch.go finds the requests, and api.go and request.go have their types.
package provisioningrequest
