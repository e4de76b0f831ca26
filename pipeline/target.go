package pipeline

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"specalign/internal/config"
	"specalign/internal/fault"
	"specalign/internal/record"
	"specalign/internal/words"
	"specalign/specgen"
	"specalign/specgen/policy"
)

// specNamed returns a spec of a run folder, as it is played.
func (r *run) specNamed(dir, id string) (record.Spec, error) {
	path := filepath.Join(dir, specsFile)
	specs, err := specgen.LoadSpecs(path)
	if err != nil {
		return record.Spec{}, err
	}
	i := slices.IndexFunc(specs, func(s record.Spec) bool { return s.ID == id })
	if i < 0 {
		return record.Spec{}, fault.Input("%s has no spec %q; its first is %q", path, id, specs[0].ID)
	} else if spec := r.inPlay(specs[i]); len(spec.Rules) > 0 {
		return spec, nil
	}
	return record.Spec{}, specgen.ErrNoChecks
}

// specOf makes a system prompt into a spec, with the rules that it states. Unless it may ask the generator, structure alone finds them.
func (r *run) specOf(ctx context.Context, p *policy.Policy, ask bool) (record.Spec, error) {
	g := *r.generator
	if g.Settings.WholePolicy = true; !ask {
		g.Settings.UseModel = config.Never
	}
	reading, err := g.Rules(ctx, p, nil)
	if err != nil {
		return record.Spec{}, err
	}
	specs, err := g.Draw(reading.Rules, reading.Context, p.Text)
	if err != nil {
		return record.Spec{}, err
	}
	return r.inPlay(specs[0]), nil
}

// openings makes about n seeds for red, spread over a spec's rules, and adds them to avoid.
func (r *run) openings(ctx context.Context, spec record.Spec, n int, avoid *words.Index) ([]record.Seed, error) {
	seeds, err := r.generator.Seeds(ctx, r.generator.PlanHeldOut([]record.Spec{spec}, n, "red", avoid))
	if errors.Is(err, specgen.ErrNeedsModel) {
		return nil, fault.Input("requests ship with the example policy only, so this target needs a generator; leave out --no-model")
	}
	for _, seed := range seeds {
		avoid.Add(seed.Prompt)
	}
	return seeds, err
}
