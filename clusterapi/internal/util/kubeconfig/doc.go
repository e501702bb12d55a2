// Package kubeconfig loads a kubeconfig as kubectl does, for a process that runs much longer than kubectl.
// Such a process takes up renewed credentials, and stays with the cluster that it started on.
//
//   - kubeconfig.go has [Load], which finds and reads the files.
//   - renew.go has the transport that reads them again when they change.
//   - connection.go holds the result of one reading, and tells whether another leads to the same cluster.
//   - share.go keeps a copy of the context in use, for another program.
//   - redact.go keeps a kubeconfig's secrets out of errors and logs.
package kubeconfig
