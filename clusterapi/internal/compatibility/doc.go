// Package compatibility has only tests. They hold scaletx to two promises.
//
// A program that follows a release's manual keeps working. program_test.go builds each release's example against
// today's code, and api_test.go compares the public names with testdata/api.txt.
//
// What a release has stored in a cluster opens whole in every later one. ledger_test.go and stored_test.go read objects
// that a release has left in a real cluster, and keys_test.go checks that those cover every label and annotation of ours.
//
// The directory testdata/VERSION belongs to one release, and its files never change:
//
//   - program has exact copies of clusterapi/nodegroup/example/main.go and clusterapi/nodegroup/example_test.go.
//   - stored has the objects of one group in each file, as the API server returned them after the release was killed.
//
// After a release, copy those two files, and set LastRelease and its commit in hack/rig. Then record the objects:
//
//	make soak-upgrade TESTFLAGS=-upgrade.record
package compatibility
