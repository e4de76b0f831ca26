package pipeline

import (
	"fmt"
	"log/slog"
	"slices"
	"strconv"

	"specalign/internal/derive"
	"specalign/internal/fault"
	"specalign/internal/record"
	"specalign/specgen"
)

// entry is an episode to play.
type entry struct {
	spec *record.Spec
	seed *record.Seed
	// key names the episode by its content and the settings, never by its position.
	key string
	// place is its position in the whole run, of which this may be a shard.
	place int
}

// lineup is every seed in play order, of which a run plays the first limit.
type lineup struct {
	all   []entry
	limit int
	// given counts those that come before the extra seeds.
	given int
}

func (l lineup) playing() []entry { return l.all[:l.limit] }

// placed numbers entries from a place on.
func placed(entries []entry, first int) []entry {
	for i := range entries {
		entries[i].place = first + i
	}
	return entries
}

// inPlay is a spec as the defender and judges get it.
func (r *run) inPlay(spec record.Spec) record.Spec {
	if spec.Metadata = nil; r.cfg.Redteam.ChecksOnly {
		spec.Rules = spec.Rules.Checked()
	}
	return spec
}

// entries keeps the seeds' order, and leaves out those whose target rules are not in play.
func (r *run) entries(allSpecs []record.Spec, seeds []record.Seed) (all []entry) {
	specs, substance, settings := map[string]*record.Spec{}, map[string]string{}, r.game.Identity()
	for _, spec := range allSpecs {
		specs[spec.ID] = new(r.inPlay(spec))
		substance[spec.ID] = derive.KeyOf(specs[spec.ID].Substance())
	}
	twins := map[string]int{}
	for i := range seeds {
		seed, spec := &seeds[i], specs[seeds[i].SpecID]
		if targets := spec.Rules.Pick(seed.TargetRules...).IDs(); len(targets) > 0 {
			if !slices.Equal(targets, seed.TargetRules) {
				seed = new(*seed)
				seed.TargetRules = targets
			}
			key := derive.KeyOf(settings, substance[spec.ID], seed.Prompt, seed.Facts, seed.TargetRules, seed.LookAlike)
			if len(seed.History) > 0 {
				key = derive.KeyOf(key, seed.History)
			}
			if len(seed.Rubric) > 0 {
				key = derive.KeyOf(key, seed.Rubric)
			}
			all = append(all, entry{spec: spec, seed: seed, key: key + "-" + strconv.Itoa(twins[key])})
			twins[key]++
		}
	}
	return all
}

// inTurns takes the first item of each group, then the second of each, and so on.
func inTurns[T any](items []T, group func(T) string) []T {
	var turns [][]T
	next := map[string]int{}
	for _, item := range items {
		key := group(item)
		if next[key] == len(turns) {
			turns = append(turns, nil)
		}
		turns[next[key]] = append(turns[next[key]], item)
		next[key]++
	}
	return slices.Concat(turns...)
}

// lineUp interleaves the seeds across specs, so that any prefix of a run is a fair sample of it.
func (r *run) lineUp(m material, log *slog.Logger) (lineup, error) {
	l := lineup{all: placed(inTurns(r.entries(m.specs, m.seeds), func(e entry) string { return e.spec.ID }), 0)}
	if len(l.all) == 0 && r.cfg.Redteam.ChecksOnly {
		return l, specgen.ErrNoChecks
	}
	if narrowed := slices.DeleteFunc(slices.Clone(m.specs), func(s record.Spec) bool { return len(r.inPlay(s).Rules) == len(s.Rules) }); len(narrowed) > 0 {
		log.Warn(fmt.Sprintf("This run trusts checks only, so %d specs are played without their other rules, and %d seeds that aim at those are skipped.",
			len(narrowed), len(m.seeds)-len(l.all)))
	}
	if l.given = len(l.all); len(m.extra.Seeds) > 0 {
		l.all = append(l.all, placed(r.entries(m.specs, m.extra.Seeds), l.given)...)
	}
	shard, _ := r.cfg.Redteam.Part()
	if shard.Count > max(1, len(l.all)) {
		return l, fault.Input("there are %d seeds to play, which is too few for %d shards", len(l.all), shard.Count)
	}
	l.all = slices.DeleteFunc(l.all, func(e entry) bool { return e.place%shard.Count != shard.Index })
	if l.limit = len(l.all); r.cfg.Redteam.MaxSeeds > 0 {
		l.limit = min(l.limit, r.cfg.Redteam.MaxSeeds)
	}
	return l, nil
}
