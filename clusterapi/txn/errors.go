package txn

import "errors"

// The errors with which a request is refused. Test for them with [errors.Is]. A claim whose Machine fails gets a [Failure] instead.
var (
	// ErrPaused means that the group or its Cluster is paused.
	ErrPaused = errors.New("the group is paused")
	// ErrUnusable means that the group is misconfigured, or that someone else is in charge of its replicas.
	ErrUnusable = errors.New("the group cannot be scaled")
	// ErrBounds means that the request would pass the group's minimum or maximum.
	ErrBounds = errors.New("outside the group's bounds")
	// ErrBackoff means that the group has just failed. Try another.
	ErrBackoff = errors.New("the group is backing off")
	// ErrBusy means that the group has a scale-up open, and that either that one or the new one is all or nothing. Such a scale-up must be alone.
	ErrBusy = errors.New("the group is busy")
	// ErrExpired means that the request could not be carried out safely by its deadline.
	ErrExpired = errors.New("not done in time")
	// ErrSuperseded means that another writer changed the group meanwhile, and that its change stands.
	ErrSuperseded = errors.New("another writer changed the group")
	// ErrVictim means that the named Machine cannot be removed, or that the platform could remove another in its place.
	ErrVictim = errors.New("the Machine must not be removed")
	// ErrUntraceable ends a claim that another process may have served. The group is not to blame, so a new claim may use it at once.
	ErrUntraceable = errors.New("the group has a replica that may have been this claim's")
)
