package txn

// Class is a kind of failure. The set is small, as it ends up in metric labels.
type Class string

// The failure classes.
const (
	// Quota means that the account may not have more.
	Quota Class = "Quota"
	// Capacity means that the cloud has no more.
	Capacity Class = "Capacity"
	// Vanished means that the platform had an instance and no longer finds it.
	Vanished Class = "Vanished"
	// Error is any other error that the platform calls terminal.
	Error Class = "Error"
	// Timeout means that no Node had joined by the deadline.
	Timeout Class = "Timeout"
)

// Failure says why a replica did not become a Node. With no Class it is only a
// hint, such as a wait for a host, that a Timeout will quote.
type Failure struct {
	Class   Class  `json:"class"`
	Message string `json:"message"`
}

func (f Failure) Error() string { return string(f.Class) + ": " + f.Message }
