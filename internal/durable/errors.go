package durable

import (
	"errors"
	"fmt"
)

// The kinds of error that a Service and a Store report, for errors.Is. Any
// other error is the back end's, and the call may be repeated.
var (
	ErrNotFound = errors.New("not found")
	ErrConflict = errors.New("conflict")
	ErrInvalid  = errors.New("invalid request")
	ErrDamaged  = errors.New("the run's stored data is damaged")
)

// Error is a refused request, in words fit for the caller.
type Error struct {
	// Kind is ErrNotFound, ErrConflict or ErrInvalid.
	Kind error
	// Field is the request's member at fault, as the HTTP API names it, or "".
	Field   string
	Message string
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Kind }

// Refuse returns the *Error for a request whose field is at fault.
func Refuse(kind error, field, format string, args ...any) error {
	return &Error{Kind: kind, Field: field, Message: fmt.Sprintf(format, args...)}
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}
