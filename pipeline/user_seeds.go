package pipeline

import (
	"slices"

	"specalign/internal/record"
)

// reassignSeeds returns a copy of seeds in which a seed whose spec no longer has all of its target rules
// belongs to the first spec that has them, if there is one.
func reassignSeeds(seeds []record.Seed, specs []record.Spec) []record.Seed {
	specByID := specsByID(specs)
	reassigned := slices.Clone(seeds)
	for i, seed := range seeds {
		hasTargets := func(spec record.Spec) bool {
			return spec.ID != "" && len(spec.Rules.Pick(seed.TargetRules...)) == len(seed.TargetRules)
		}
		if seed.SpecID == "" || hasTargets(specByID[seed.SpecID]) {
			continue
		}
		index := slices.IndexFunc(specs, hasTargets)
		if index >= 0 {
			reassigned[i].SpecID = specs[index].ID
		}
	}
	return reassigned
}
