package pipeline

import (
	"bufio"
	"fmt"
	"os"

	json "github.com/goccy/go-json"

	"specalign/internal/record"
	"specalign/internal/textfile"
)

// shelf holds the entries that a run plays, in a scratch file. In memory, the garbage collector
// would go through all of them in every cycle, and a call would cost more the longer the run.
type shelf struct {
	file  *os.File
	size  int64
	slots []slot
}

// extent is where a value is in the file.
type extent struct{ at, size int64 }

type slot struct {
	spec, seed extent
	place      int
}

type keyedSeed struct {
	Seed *record.Seed
	Key  string
}

func (s *shelf) len() int { return len(s.slots) }

// add writes each spec once, however many of the entries have it.
func (s *shelf) add(entries []entry) error {
	out, specs := bufio.NewWriter(s.file), map[*record.Spec]extent{}
	put := func(value any) extent {
		n, _ := out.Write(textfile.Line(value)) // Flush reports a failure
		s.size += int64(n)
		return extent{s.size - int64(n), int64(n)}
	}
	for _, e := range entries {
		if _, found := specs[e.spec]; !found {
			specs[e.spec] = put(e.spec)
		}
		s.slots = append(s.slots, slot{specs[e.spec], put(keyedSeed{e.seed, e.key}), e.place})
	}
	return out.Flush()
}

func (s *shelf) read(from extent, into any) error {
	content := make([]byte, from.size)
	if _, err := s.file.ReadAt(content, from.at); err != nil {
		return fmt.Errorf("reading the seeds back: %w", err)
	}
	return json.Unmarshal(content, into)
}

// entry returns the one at a position.
func (s *shelf) entry(position int) (entry, error) {
	var seed keyedSeed
	e := entry{spec: &record.Spec{}, place: s.slots[position].place}
	if err := s.read(s.slots[position].seed, &seed); err != nil {
		return e, err
	}
	e.seed, e.key = seed.Seed, seed.Key
	return e, s.read(s.slots[position].spec, e.spec)
}

// prompts returns those of up to n seeds, from a position on.
func (s *shelf) prompts(position, n int) (prompts []string, err error) {
	for _, slot := range s.slots[position:min(s.len(), position+n)] {
		var seed keyedSeed
		if err := s.read(slot.seed, &seed); err != nil {
			return nil, err
		}
		prompts = append(prompts, seed.Seed.Prompt)
	}
	return prompts, nil
}
