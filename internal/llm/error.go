package llm

import (
	"errors"
	"slices"
	"time"

	"specalign/internal/fault"
)

// Class says what went wrong with a call, and so what to do about it.
type Class string

// The classes. An unusable reply also has the Class of its Finish.
const (
	// Waited out or retried, and the item's failure if that does not help.
	Throttled Class = "throttled"
	Transient Class = "unavailable"
	// The item's failure.
	TooLarge Class = "too_large"
	Rejected Class = "request_rejected"
	Invalid  Class = "unusable_reply"
	Declined       = Class(Refused)
	// The run's failure.
	NoCredit      Class = "no_credit"
	Misconfigured Class = "misconfigured"
)

// Error is a call that gave nothing usable. Its message never holds a key.
type Error struct {
	Class   Class
	Message string
	// Wait is the server's hint on when to try again.
	Wait time.Duration
	// MayBeBilled says that the request arrived and no refusal came back, as with a timeout.
	MayBeBilled bool
}

func (e *Error) Error() string { return e.Message }

// Unwrap gives the run's failures their exit codes.
func (e *Error) Unwrap() error {
	switch e.Class {
	case Misconfigured:
		return fault.ErrInput
	case NoCredit:
		return fault.ErrStopped
	default:
		return nil
	}
}

// ClassOf returns the class of a call's error, or "" for any other error.
func ClassOf(err error) Class {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Class
	}
	return ""
}

func waitOf(err error) time.Duration {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Wait
	}
	return 0
}

// Unusable reports whether err is a reply that came but would not do, where asking on a later run might.
func Unusable(err error) bool {
	class := ClassOf(err)
	return class == Invalid || slices.Contains([]Finish{Refused, CutOff, Empty, Filtered, Truncated, Unparsed, ReasoningOnly}, Finish(class))
}

// Fatal reports whether err is the run's failure, not just one item's.
// Anything unforeseen, such as a full disk, is the run's.
func Fatal(err error) bool {
	return err != nil && (ClassOf(err) == "" || errors.Is(err, fault.ErrInput) || errors.Is(err, fault.ErrStopped))
}
