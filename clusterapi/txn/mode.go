package txn

// Mode is how far scaletx may go with Machines that fail outside a transaction. The modes are in order of strictness.
type Mode int

const (
	// On replaces failed Machines.
	On Mode = iota
	// DryRun says which Machines it would replace.
	DryRun
	// Off only reports them.
	Off
)
