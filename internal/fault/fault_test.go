package fault

import (
	"errors"
	"io"
	"testing"
)

func TestMarksKeepMessageAndCause(t *testing.T) {
	input, stopped := Input("a: %w", io.EOF), Stopped("b")
	if input.Error() != "a: EOF" || !errors.Is(input, io.EOF) || !errors.Is(input, ErrInput) || errors.Is(input, ErrStopped) {
		t.Errorf("Input: %v", input)
	}
	if !errors.Is(stopped, ErrStopped) || errors.Is(stopped, ErrInput) {
		t.Errorf("Stopped: %v", stopped)
	}
}

func TestNearest(t *testing.T) {
	if got := Nearest("modle", []string{"provider", "model", "timeout"}); got != "model" {
		t.Errorf("got %q", got)
	}
}
