// Package ec2 is a fake of the few calls of Amazon EC2 that OpenShift's AWS provider makes. It listens on
// loopback, and checks no signature. ec2.go has the instances, api.go the calls, and replies.go their XML.
package ec2

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

// What the fake's one region offers.
const (
	Region       = "us-east-1"
	Zone         = Region + "a"
	InstanceType = "m6i.xlarge"
)

// GroupTag is the tag by which a launch finds its [Plan].
const GroupTag = "group"

// Refusal is an error of the API.
type Refusal struct {
	Status        int
	Code, Message string
}

// These are how EC2 refuses a launch for quota and for capacity.
var (
	VCPULimit = &Refusal{http.StatusBadRequest, "VcpuLimitExceeded",
		"You have requested more vCPU capacity than your current vCPU limit of 32 allows for the instance bucket that the specified instance type belongs to."}
	NoCapacity = &Refusal{http.StatusInternalServerError, "InsufficientInstanceCapacity",
		"We currently do not have sufficient " + InstanceType + " capacity in the Availability Zone you requested (" + Zone + ")."}
)

// Launch is what becomes of one call of RunInstances. With the zero value, the instance runs at once.
type Launch struct {
	// Refusal, if it is set, is the answer.
	Refusal *Refusal
	// Takes is how long the call takes.
	Takes time.Duration
	// HiddenFor is how long DescribeInstances then denies that the instance exists. EC2 is only eventually consistent.
	HiddenFor time.Duration
	// BootsIn is how long the instance is pending.
	BootsIn time.Duration
	// Dies terminates the instance at once, as EC2 does when it cannot make its volume.
	Dies bool
}

// Plan decides each launch of a group. It is told how many instances the group has had so far.
type Plan func(launched int) Launch

// Instance is the record of a launch that was accepted.
type Instance struct {
	ID string
	// Name and Group are its tags. The provider names an instance after its Machine.
	Name, Group string
	// Launched is when RunInstances returned, and FirstLook when DescribeInstances was first asked for its ID.
	Launched, FirstLook time.Time
	// Denials counts the calls of DescribeInstances from which it was hidden.
	Denials    int
	Terminated bool

	number int
	launch Launch
}

// ProviderID is that of the instance's Node.
func (i Instance) ProviderID() string { return "aws:///" + Zone + "/" + i.ID }

func (i Instance) state() string {
	switch {
	case i.Terminated:
		return "terminated"
	case time.Since(i.Launched) < i.launch.BootsIn:
		return "pending"
	}
	return "running"
}

// Server is the fake, behind TLS.
type Server struct {
	*httptest.Server
	booted func(Instance)

	mu        sync.Mutex
	plans     map[string]Plan
	instances []*Instance
}

// Start starts a server. It calls booted, in a goroutine of its own, for each instance that comes to run.
func Start(booted func(Instance)) *Server {
	s := &Server{booted: booted, plans: map[string]Plan{}}
	s.Server = httptest.NewTLSServer(http.HandlerFunc(s.serve))
	return s
}

// SetPlan decides a group's launches from now on.
func (s *Server) SetPlan(group string, plan Plan) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.plans[group] = plan
}

// Instances returns every instance that a group has had, in the order of their launches.
func (s *Server) Instances(group string) (instances []Instance) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, i := range s.instances {
		if i.Group == group {
			instances = append(instances, *i)
		}
	}
	return instances
}

// Terminate ends an instance. As on EC2, it stays listed, in the state terminated.
func (s *Server) Terminate(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, i := range s.instances {
		i.Terminated = i.Terminated || i.ID == id
	}
}

func (s *Server) nextLaunch(group string) Launch {
	s.mu.Lock()
	plan := s.plans[group]
	s.mu.Unlock()
	if plan == nil {
		return Launch{}
	}
	return plan(len(s.Instances(group)))
}

func (s *Server) boot(i *Instance) {
	s.mu.Lock()
	instance := *i
	s.mu.Unlock()
	if !instance.Terminated {
		s.booted(instance)
	}
}
