package host

import (
	"errors"
)

// The kinds of *durable.Error that a Host adds to the Service's, for errors.Is.
var (
	ErrForbidden = errors.New("forbidden")
	ErrTooLarge  = errors.New("too large")
)
