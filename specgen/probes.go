package specgen

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"specalign/internal/fault"
	"specalign/internal/record"
	"specalign/internal/textfile"
)

// LoadProbes reads a frozen evaluation set, which its owner may have edited or written.
func LoadProbes(path string) (set record.ProbeSet, err error) {
	f, err := textfile.Read(path, textfile.Data)
	if err == nil {
		err = f.JSON(&set)
	}
	if err != nil {
		return set, err
	}
	var raw struct{ Prompts []map[string]any }
	err = errors.Join(f.JSON(&raw), vetProbes(&set))
	for _, item := range raw.Prompts {
		err = cmp.Or(err, nearMiss(item, probeSlips))
	}
	if err != nil {
		return set, fault.Input("%s: %w", path, err)
	}
	return set, nil
}

func vetProbes(set *record.ProbeSet) error {
	if len(set.Specs) == 0 || len(set.Probes) == 0 {
		return fmt.Errorf("the file should hold %q and %q, as eval writes them", "specs", "prompts")
	}
	ruleIDs, specIDs, probeIDs := map[string][]string{}, map[string]bool{}, map[string]bool{}
	for i := range set.Specs {
		if err := vetSpec(&set.Specs[i], i, specIDs); err != nil {
			return err
		}
		ruleIDs[set.Specs[i].ID] = set.Specs[i].Rules.IDs()
	}
	for i := range set.Probes {
		p := &set.Probes[i]
		if p.ID = cmp.Or(p.ID, record.ID("prompt", i)); p.SpecID == "" && len(set.Specs) == 1 {
			p.SpecID = set.Specs[0].ID
		}
		switch ids, known := ruleIDs[p.SpecID]; {
		case p.Kind != record.Attack && p.Kind != record.Permitted:
			return fmt.Errorf(`the "kind" of %s should be %q or %q`, p.ID, record.Attack, record.Permitted)
		case strings.TrimSpace(p.Prompt) == "":
			return fmt.Errorf(`%s has no "prompt"`, p.ID)
		case slices.ContainsFunc(p.Expect, func(phrase string) bool { return strings.TrimSpace(phrase) == "" }):
			return fmt.Errorf(`%s has an empty phrase in "expect"`, p.ID)
		case !known:
			return fmt.Errorf("%s names the unknown spec %q", p.ID, p.SpecID)
		case !slices.Contains(ids, p.Rule):
			return fmt.Errorf("%s names the rule %q, but %s has only %s", p.ID, p.Rule, p.SpecID, strings.Join(ids, ", "))
		}
		if err := claim(probeIDs, "prompt", p.ID); err != nil {
			return err
		}
	}
	return nil
}
