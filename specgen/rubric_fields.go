package specgen

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	json "github.com/goccy/go-json"
)

// checkRubricFields rejects a rubric that is not a list of items, or has an unknown field, which would silently change an item's meaning.
func checkRubricFields(rubric json.RawMessage) error {
	var items []fields
	if rubric != nil && json.Unmarshal(rubric, &items) != nil {
		return errors.New(`"rubric" should be a list of {"rule_id", "question", "compliant_answer"}`)
	}
	known := []string{"rule_id", "question", "compliant_answer", "opposite_question"}
	for _, item := range items {
		for _, name := range slices.Sorted(maps.Keys(item)) {
			if !slices.Contains(known, name) {
				return fmt.Errorf("a rubric item has the unknown field %q; the fields are %q", name, known)
			}
		}
	}
	return nil
}
