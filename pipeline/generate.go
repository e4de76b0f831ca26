package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"specalign/internal/config"
	"specalign/internal/derive"
	"specalign/internal/textfile"
	"specalign/specgen"
)

func (s Stage) String() string { return [...]string{"", "rules", "specs", "seeds"}[s] }

func (s Stage) file() string { return [...]string{"", rulesFile, specsFile, seedsFile}[s] }

func (s Stage) getStateKey() string { return "stage:" + s.String() }

// stamp says what a stage's file was made from. While that stays the same, the file is kept, edited or not.
type stamp struct {
	Inputs   string         `json:"inputs"`
	Source   string         `json:"source"`
	Settings config.Specgen `json:"settings"`
	// Basis is Inputs less the file before. While it stays the same, the file is revised and not made afresh.
	Basis string `json:"basis"`
	// Rules is the ids that specs were drawn from, and Grounds is what seeds were written from.
	Rules   []string        `json:"rules,omitempty"`
	Grounds specgen.Grounds `json:"grounds,omitempty"`
	// Made and Written are the rules and the seeds' digests as the generator left them, which tells their owner's edits apart.
	Made    specgen.Reading `json:"made"`
	Written []string        `json:"written,omitempty"`
}

func (r *run) stampOf(stage Stage) (s stamp, found bool, err error) {
	found, err = r.store.State(stage.getStateKey(), &s)
	return s, found, err
}

func (r *run) saveStamp(stage Stage, s stamp) error {
	return r.store.SaveState(stage.getStateKey(), s)
}

func (r *run) newStamp(stage Stage, m material) stamp {
	s := stamp{Inputs: r.inputsOf(stage, m), Source: sourceOf(stage, m), Settings: r.cfg.Specgen, Basis: r.basisOf(stage)}
	switch stage {
	case Specs:
		s.Rules = m.rules.IDs()
	case Seeds:
		s.Grounds = specgen.GroundsOf(m.specs)
	default:
	}
	return s
}

// copySettings copies the settings that shape one stage.
func copySettings(stage Stage, to *config.Specgen, from config.Specgen) {
	switch stage {
	case Rules:
		to.Policy, to.UseModel = from.Policy, from.UseModel
	case Specs:
		from.Policy, from.SeedsPerSpec = to.Policy, to.SeedsPerSpec
		*to = from
	default:
		to.SeedsPerSpec, to.UseModel = from.SeedsPerSpec, from.UseModel
	}
}

func (r *run) basisOf(stage Stage) string {
	var settings config.Specgen
	copySettings(stage, &settings, r.cfg.Specgen)
	settings.Policy = "" // its text matters, not its name
	parts := []any{settings}
	if settings.UseModel == config.Always || stage == Seeds && settings.UseModel == config.MissingSeeds {
		parts = append(parts, r.generator.Identity())
	}
	if stage > Rules {
		parts = append(parts, r.cfg.Global.Seed, r.generator.ChecksOnly)
	}
	return derive.KeyOf(parts...)
}

func (r *run) inputsOf(stage Stage, m material) string {
	parts := []any{r.basisOf(stage)}
	if stage == Specs && r.cfg.Specgen.WholePolicy {
		parts = append(parts, sourceOf(Rules, m))
	}
	if parts = append(parts, sourceOf(stage, m)); stage == Seeds {
		for _, spec := range m.specs {
			parts = append(parts, spec.ID, spec.Substance())
		}
	}
	return derive.KeyOf(parts...)
}

// generate brings each stage up to date. A preview calls no model and writes nothing: it stands
// something of the right size in for each stage that is out of date, and counts the calls.
func (r *run) generate(ctx context.Context, m material, preview bool) (material, error) {
	m.calls = map[Stage]int{}
	for stage := max(m.first, Rules); stage <= r.task.Last; stage++ {
		old, _, err := r.stampOf(stage)
		switch {
		case err != nil:
		case old.Inputs == r.inputsOf(stage, m) && textfile.Exists(r.path(stage.file())):
			if err = m.load(stage, r.dir); err == nil && !preview {
				r.log.Info(fmt.Sprintf("Kept %s, whose inputs have not changed.", r.path(stage.file())))
			}
		case preview:
			err = r.sketch(ctx, stage, &m, old)
		default:
			err = r.make(ctx, stage, &m, old)
		}
		if err != nil {
			return m, err
		}
	}
	return m, m.placeBrought()
}

func (r *run) make(ctx context.Context, stage Stage, m *material, old stamp) (err error) {
	r.generator.Progress = r.progress(stage.String())
	var reading specgen.Reading
	var written []string
	switch stage {
	case Rules:
		edits := r.handEdits(old)
		if reading, err = r.generator.Rules(ctx, m.policy, edits.Earlier()); err != nil {
			return err
		}
		var lost []string
		if m.rules, m.context, lost = edits.Apply(reading); len(lost) > 0 {
			r.log.Warn(fmt.Sprintf("Your edits to %s give way to the policy, which has changed there too.", strings.Join(lost, ", ")))
		}
	case Specs:
		if err = r.drawSpecs(m, old); err == nil {
			err = r.generator.WriteScenarios(ctx, m.specs, true)
		}
		for _, spec := range m.specs {
			if spec.Metadata != nil && spec.Metadata.CreatedAt == "" {
				spec.Metadata.CreatedAt = time.Now().UTC().Format(time.RFC3339)
			}
		}
	default:
		plan := r.planSeeds(m, old)
		m.seeds, err = r.generator.Seeds(ctx, plan)
		written = plan.Written(m.seeds)
	}
	if err == nil && r.outdates(stage, *m, old) {
		err = r.retire()
	}
	if err != nil {
		return err
	}
	// The old stamp is voided first, so that a kill cannot leave it vouching for the new file.
	if old.Inputs = ""; old.Basis != r.basisOf(stage) {
		old.Basis = ""
		old.Written = slices.Concat(old.Written, written) // after a kill, neither file's generated seeds count as the user's
	}
	if err = r.saveStamp(stage, old); err == nil && stage == Rules {
		err = errors.Join(r.folder.Write(contextFile, []byte(m.context+"\n")), r.explain(reading))
	}
	if err == nil {
		err = m.save(stage, r.folder)
	}
	if err == nil && stage == Seeds { // those that their owner added may still need placing
		err = m.load(Seeds, r.dir)
	}
	if err != nil {
		return err
	}
	made := r.newStamp(stage, *m)
	made.Made, made.Written = reading, written
	return r.saveStamp(stage, made)
}

func (r *run) sketch(ctx context.Context, stage Stage, m *material, old stamp) (err error) {
	asks := r.cfg.Specgen.UseModel == config.Always
	switch stage {
	case Rules:
		edits, reading := r.handEdits(old), specgen.Reading{}
		reading.Rules, reading.Context = m.policy.ByStructure(edits.Earlier())
		if m.rules, m.context, _ = edits.Apply(reading); asks {
			m.calls[Rules] = m.policy.Doubtful()
		}
	case Specs:
		if err = r.drawSpecs(m, old); asks {
			m.calls[Specs] = len(specgen.Unwritten(m.specs))
		}
		err = errors.Join(err, r.generator.WriteScenarios(ctx, m.specs, false))
	default:
		plan := r.planSeeds(m, old)
		if m.seeds, m.calls[Seeds] = plan.Sketch(), plan.Calls(); len(m.seeds) == 0 && r.task.Play && r.cfg.Specgen.UseModel == config.Never {
			err = specgen.ErrNeedsModel
		}
	}
	return err
}
