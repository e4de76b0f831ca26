// Package fault marks the errors that decide the exit code, so that any package can
// raise one without knowing about the command line.
package fault

import (
	"errors"
	"fmt"

	"github.com/agnivade/levenshtein"
)

var (
	// ErrInput matches an error that the user fixes by changing a flag, a setting or a file.
	ErrInput = errors.New("wrong usage or input")
	// ErrStopped matches an early stop that running the command again resumes.
	ErrStopped = errors.New("stopped early")
	// ErrGate is an evaluation that finished, and missed its gate.
	ErrGate = errors.New("the gate is missed")
)

type marked struct {
	error
	mark error
}

func (m marked) Unwrap() []error { return []error{m.error, m.mark} }

// Input formats an error that matches ErrInput.
func Input(format string, args ...any) error {
	return marked{fmt.Errorf(format, args...), ErrInput}
}

// Stopped formats an error that matches ErrStopped.
func Stopped(format string, args ...any) error {
	return marked{fmt.Errorf(format, args...), ErrStopped}
}

// Nearest returns the candidate with the fewest edits from a mistyped word.
func Nearest(typed string, candidates []string) string {
	const longest = 200 // the distance is quadratic, and no valid word is this long
	typed = typed[:min(len(typed), longest)]
	best, least := "", -1
	for _, c := range candidates {
		if d := levenshtein.ComputeDistance(typed, c); least < 0 || d < least {
			best, least = c, d
		}
	}
	return best
}
