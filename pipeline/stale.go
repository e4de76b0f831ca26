package pipeline

import (
	"fmt"

	"specalign/internal/derive"
	"specalign/internal/record"
	"specalign/specgen/policy"
)

// sourceOf identifies the file that a stage is made from, as far as an edit to it can leave the stage behind.
func sourceOf(stage Stage, m material) string {
	switch stage {
	case Rules:
		return derive.KeyOf(m.policy.Text, m.policy.Passages) // a file's name can change how it is read
	case Specs:
		return derive.KeyOf(record.Spec{Rules: m.rules, Context: m.context}.Substance())
	default:
		return "" // seeds are played against specs.json as it stands
	}
}

// warnIfStale says when a file that this task does not read was edited after the one that it does read was made.
func (r *run) warnIfStale(m material) error {
	if !m.own || m.first == Rules {
		return nil
	}
	rules, _, err := r.stampOf(Rules)
	if err != nil {
		return err
	}
	if f, err := policy.Read(rules.Settings.Policy); err == nil && sourceOf(Rules, material{policy: f}) != rules.Source {
		r.log.Warn(fmt.Sprintf("%s has changed since %s was made, and this command does not read it. `generate all` brings everything up to date.", f.Path, r.path(rulesFile)))
	}
	specs, found, err := r.stampOf(Specs)
	if found && m.first != Specs && m.load(Rules, r.dir) == nil && sourceOf(Specs, m) != specs.Source {
		r.log.Warn(fmt.Sprintf("%s or %s has changed since %s was made, and this command reads neither. `generate specs` takes the changes in.",
			r.path(rulesFile), contextFile, specsFile))
	}
	return err
}
