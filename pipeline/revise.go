package pipeline

import (
	"errors"
	"fmt"
	"slices"

	"specalign/internal/export"
	"specalign/internal/folder"
	"specalign/internal/textfile"
	"specalign/internal/words"
	"specalign/specgen"
)

// handEdits is the folder's rules and context as they were made and as they stand. A file that cannot be read has no edits to keep.
func (r *run) handEdits(old stamp) specgen.Edits {
	var now material
	if now.load(Rules, r.dir) != nil {
		return specgen.Edits{Made: old.Made, Now: old.Made}
	}
	e := specgen.Edits{Made: old.Made, Now: specgen.Reading{Rules: now.rules, Context: now.context}}
	if e.Made.Rules == nil {
		e.Made = e.Now
	}
	return e
}

// drawSpecs carries the folder's specs over, if only the policy has changed since they were made.
func (r *run) drawSpecs(m *material, old stamp) (err error) {
	if earlier, err := specgen.LoadSpecs(r.path(specsFile)); err == nil && old.Basis == r.basisOf(Specs) {
		if m.specs = r.generator.Revise(earlier, old.Rules, m.rules, m.context); m.specs != nil {
			return nil
		}
	}
	var text string
	if m.policy != nil {
		text = m.policy.Text
	}
	m.specs, err = r.generator.Draw(m.rules, m.context, text)
	return err
}

// planSeeds keeps the folder's seeds that a change to the specs does not touch.
// After a change to the settings or the generator, it keeps only the seeds that the user edited or added.
func (r *run) planSeeds(m *material, old stamp) *specgen.SeedPlan {
	earlier, err := specgen.ReadSeeds(r.path(seedsFile))
	switch {
	case err != nil:
	case old.Basis == r.basisOf(Seeds):
		return r.generator.PlanRevised(m.specs, earlier.Seeds, old.Grounds, words.Set(old.Written))
	case len(old.Written) > 0:
		return r.generator.PlanRevised(m.specs, reassignSeeds(earlier.Seeds, m.specs), nil, words.Set(old.Written))
	}
	return r.generator.PlanSeeds(m.specs)
}

// outdates reports whether the stage that was just made says something other than the results were played under.
func (r *run) outdates(stage Stage, m material, old stamp) bool {
	before := material{}
	switch {
	case old.Source == "" || old.Source == sourceOf(stage, m):
	case stage == Rules && r.cfg.Specgen.WholePolicy, stage == Specs:
		return true
	case stage == Rules && before.load(Rules, r.dir) == nil:
		return sourceOf(Specs, before) != sourceOf(Specs, m)
	}
	return false
}

// retire moves the results and their exports to previous/, so that nobody trains on a wording that no longer holds.
func (r *run) retire() error {
	if !textfile.Exists(r.path(folder.Pairs)) {
		return nil
	}
	var errs []error
	// pairs.jsonl goes last, so that a run which is killed here does this again.
	for _, name := range slices.Concat(export.Files(), []string{folder.Episodes, datasetFile, droppedFile, folder.Summary, folder.Report, folder.Pairs}) {
		errs = append(errs, r.folder.Remove(name))
	}
	r.log.Info(fmt.Sprintf("The rules have changed, so the pairs are moved to %s. Playing again restores, at no cost, those that the change does not touch.", r.folder.Previous))
	return errors.Join(errs...)
}
