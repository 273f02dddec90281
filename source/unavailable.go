package source

import "errors"

// ErrUnavailable is matched by the errors that [Unavailable] has marked.
var ErrUnavailable = errors.New("the source is unavailable")

// Unavailable marks an error as one that may pass, such as a busy server's, so that the service tries again. Its text stays as it is.
func Unavailable(err error) error { return unavailable{err} }

type unavailable struct{ error }

func (u unavailable) Unwrap() error { return u.error }

func (unavailable) Is(target error) bool { return target == ErrUnavailable }
