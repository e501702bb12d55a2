package planner

import (
	"time"

	"github.com/scaletx/scaletx/clusterapi/txn"
)

// failureClasses says how each class of failure is treated. To add a class, declare its name in package txn and
// give it a row here. The waits that the rows name, with their defaults, are in policy.go.
var failureClasses = []failureClass{
	{name: txn.Quota, inScaleUp: shortageWait, outsideScaleUp: retryWait, inRules: true, shortage: true, instance: instanceRefused},
	{name: txn.Capacity, inScaleUp: shortageWait, outsideScaleUp: retryWait, inRules: true, shortage: true, instance: instanceRefused},
	{name: txn.Vanished, inScaleUp: vanishedWait, outsideScaleUp: vanishedWait, inRules: true, instance: instanceGone},
	{name: txn.Error, inScaleUp: errorWait, outsideScaleUp: errorWait, inRules: true, instance: instanceUnknown},
	// No Machine shows a Timeout as its error, so it has no wait. It comes when Policy.JoinTimeout has passed.
	{name: txn.Timeout},
}

func shortageWait(p *Policy) *time.Duration { return &p.ShortageWait }
func retryWait(p *Policy) *time.Duration    { return &p.RetryWait }
func vanishedWait(p *Policy) *time.Duration { return &p.VanishedWait }
func errorWait(p *Policy) *time.Duration    { return &p.ErrorWait }

// failureClass is one row of failureClasses.
type failureClass struct {
	name txn.Class
	// inScaleUp is how long a Machine of a scale-up must show such an error before it counts as failed.
	inScaleUp func(*Policy) *time.Duration
	// outsideScaleUp is the same for any other Machine. No caller is waiting for that one, so the platform's own
	// retries can be given longer. Once recovery has recorded a failure they have proved useless, and inScaleUp applies.
	outsideScaleUp func(*Policy) *time.Duration
	// inRules is set if an error rule may name the class.
	inRules bool
	// shortage is set if the cloud cannot supply more for now, although nothing is wrong with the request.
	shortage bool
	// instance is what such an error proves about the Machine's instance.
	instance instanceEvidence
}

// Situation chooses between the two waits of a class.
type Situation int

const (
	// InScaleUp is that of a Machine that a caller is waiting for.
	InScaleUp Situation = iota
	// OutsideScaleUp is that of any other Machine, for as long as the platform's own retries may still succeed.
	OutsideScaleUp
)

// wait returns the wait that applies, or nil if such an error never makes a Machine fail.
func (c failureClass) wait(situation Situation) func(*Policy) *time.Duration {
	if situation == OutsideScaleUp {
		return c.outsideScaleUp
	}
	return c.inScaleUp
}

// WaitFor returns the wait for which an error of this class must last. It is zero if such an error never makes a Machine fail.
func (p Policy) WaitFor(class txn.Class, situation Situation) Wait {
	if field := classNamed(class).wait(situation); field != nil {
		for _, wait := range p.Waits() {
			if wait.Value == field(&p) {
				return wait
			}
		}
	}
	return Wait{}
}

// instanceEvidence is what an error proves about a Machine's instance.
type instanceEvidence int

const (
	// instanceUnknown means that an instance may be running despite the error.
	instanceUnknown instanceEvidence = iota
	// instanceRefused means that the cloud refused to start one. None exists, unless the Machine has a provider ID from earlier.
	instanceRefused
	// instanceGone means that none exists, even if the Machine has a provider ID or has had a Node.
	instanceGone
)

// classNamed returns the row of a class. An unknown class, or none, gets a row in which nothing is set.
func classNamed(name txn.Class) failureClass {
	for i := range failureClasses {
		if failureClasses[i].name == name {
			return failureClasses[i]
		}
	}
	return failureClass{}
}

// Classes lists the failure classes.
func Classes() []txn.Class {
	names := make([]txn.Class, len(failureClasses))
	for i, class := range failureClasses {
		names[i] = class.name
	}
	return names
}

// RuleClasses lists the classes that an error rule may name.
func RuleClasses() []txn.Class {
	var names []txn.Class
	for _, class := range failureClasses {
		if class.inRules {
			names = append(names, class.name)
		}
	}
	return names
}

// IsShortage reports whether the class means that the cloud cannot supply more for now.
func IsShortage(class txn.Class) bool { return classNamed(class).shortage }

// InstanceGone reports whether the Machine's error proves that the instance it had no longer exists.
func (m *Machine) InstanceGone() bool { return classNamed(m.Fault.Class).instance == instanceGone }

// HasNoInstance reports whether the Machine's error proves that it has no instance, and so can have no Node.
func (m *Machine) HasNoInstance() bool {
	evidence := classNamed(m.Fault.Class).instance
	return evidence == instanceGone || evidence == instanceRefused && m.ProviderID == ""
}
