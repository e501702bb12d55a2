// Package errorrules sorts the errors that platforms and clouds report into failure classes, by their text.
//
// # From a Machine's status to a failure
//
//  1. Package platform lists all that is said against a Machine, each as a [Report]: in its own status, in
//     those of its infrastructure objects, and for some providers in Events.
//  2. The [Provider] of the Machine judges each report. A class that the platform has set comes first, then the user's
//     rules, then the built-in ones. A terminal report that no rule knows is an Error, and any other has no class.
//  3. The [Finding] that tells most becomes the Machine's failure.
//  4. The engine notes since when the class has shown, and the planner adds the wait of that class. With no class, only the deadline applies.
//
// # Which rules apply
//
// One word means different things to different clouds: AllocationFailed is a stock-out on Azure, and any trouble with an
// address on Harvester. So a Machine is judged only by the rules of its own provider, of that provider's cloud and of its platform:
//
//	clouds.yaml, in this directory               what a cloud itself writes, whichever provider passes it on
//	errors.yaml, in a platform's package         what the platform's own code writes
//	providers/NAME.yaml, in a platform's package what one provider writes, and where
//
// A provider that has no file may be a fork of one that has. It gets the rules that are marked as unmistakable.
package errorrules
