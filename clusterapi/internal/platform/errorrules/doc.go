// Package errorrules sorts the errors that platforms and clouds report into failure classes, by their text.
//
// # From a Machine's status to a failure
//
//  1. The platform's ReadMachine lists all that the status says against the Machine, each as a [Report].
//  2. [Rules.Classify] gives each report a class, and keeps the one that tells most. A class that the platform has set comes
//     first, then the user's rules, then the built-in ones. A terminal report that no rule knows is an Error, and any other has no class.
//  3. Package platform turns a shortage into Vanished if the Machine has had a Node and lost it, since its instance is then gone.
//  4. On Cluster API the InfraMachine's status is classified too, and wins if it tells more.
//  5. The engine notes since when the class has shown, and the planner adds the wait of that class. With no class, only the deadline applies.
//
// # Where a new rule goes
//
// Ask who wrote the text:
//
//   - The cloud itself, such as AWS or OpenStack, whichever platform passes it on: clouds.yaml, in this directory.
//   - A platform's own code, or one of its providers: errors.yaml, in that platform's package.
//
// Add the text to the rule for its class in that file, or add such a rule. clouds.yaml describes the format.
//
// The files only say where a text comes from. For now, the rules of every file apply on every platform,
// and [Builtin] orders them in such a way that it makes no difference which file has a text.
package errorrules
