package ondo

import "fmt"

// InputError marks an error that the caller can fix by changing the data or the
// settings, as opposed to a failure of the computation.
type InputError struct{ Err error }

func (e *InputError) Error() string { return e.Err.Error() }

func (e *InputError) Unwrap() error { return e.Err }

// Invalid formats an [InputError].
func Invalid(format string, args ...any) error {
	return &InputError{fmt.Errorf(format, args...)}
}
