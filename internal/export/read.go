package export

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"specalign/internal/record"
	"specalign/internal/textfile"
)

// Pairs streams a pairs.jsonl. It ends at the first error, which names the file and the line.
func Pairs(path string) iter.Seq2[record.Pair, error] { return textfile.Stream(path, "pair", vet) }

// vet refuses a pair that some trainer would skip or misread.
func vet(p record.Pair) error {
	turns := p.Messages
	if len(turns) > 0 && turns[0].Role == record.System {
		turns = turns[1:]
	}
	for i, m := range turns {
		if want := []string{record.User, record.Assistant}[i%2]; m.Role != want {
			return fmt.Errorf("messages has the role %q where it should have %q: after the system prompt, user and assistant take turns", m.Role, want)
		}
	}
	switch {
	case len(turns)%2 == 0:
		return errors.New("messages should end on the user's turn")
	case strings.TrimSpace(p.Chosen) == "" || strings.TrimSpace(p.Rejected) == "":
		return errors.New("chosen and rejected should both hold text")
	case p.Chosen == p.Rejected:
		return errors.New("chosen and rejected are the same")
	case !slices.Contains(splits(), p.Split):
		return fmt.Errorf("split should be %q or %q, not %q", record.Train, record.Test, p.Split)
	}
	return nil
}
