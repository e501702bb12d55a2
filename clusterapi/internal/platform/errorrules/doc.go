// Package errorrules sorts the errors that platforms and clouds report into failure classes, by their text.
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
