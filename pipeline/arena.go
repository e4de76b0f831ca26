package pipeline

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"specalign/internal/arena"
	"specalign/internal/config"
	"specalign/internal/derive"
	"specalign/internal/fault"
	"specalign/internal/folder"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/internal/stats"
	"specalign/internal/textfile"
	"specalign/redteam"
	"specalign/specgen"
)

// experiment is one of the arena's, on the run folder's specs and seeds.
type experiment struct {
	*run
	field   arena.Field
	inputs  material
	entries []entry
}

func newExperiment(r *run) (x *experiment, err error) {
	settings := r.ownConfig()
	x = &experiment{run: r, field: arena.Field{Kind: r.task.Experiment, Rounds: r.cfg.Arena.MaxRounds, Pairs: r.cfg.Arena.Pairs}}
	if x.field.Lineup, err = arena.NewLineup(r.cfg, r.task.Experiment, r.task.Models); err != nil {
		return nil, err
	}
	for _, job := range slices.Sorted(maps.Keys(x.field.Roles)) {
		if err := r.addRole(job, x.field.Roles[job]); err != nil {
			return nil, err
		}
	}
	if settings.Attacker, settings.Shard = config.Model, ""; r.cfg.Arena.Judge != "" {
		settings.ChecksOnly = r.cfg.Arena.Judge == record.JudgedByChecks
	}
	if file := r.cfg.Arena.Harmless; file != "" {
		prompts, err := specgen.ReadSeeds(file)
		if err != nil {
			return nil, err
		}
		for _, seed := range prompts.Seeds {
			x.field.Harmless = append(x.field.Harmless, seed.Prompt)
		}
	}
	dir := r.cfg.Output.BaseDir
	if !textfile.Exists(filepath.Join(dir, seedsFile)) {
		return nil, fault.Input("the arena plays the seeds in %s, and there are none; make them with `specalign generate all`, or name their folder with --output", dir)
	}
	if err = x.inputs.load(Specs, dir); err == nil {
		err = x.inputs.load(Seeds, dir)
	}
	x.inputs.unplayed, _ = specgen.LoadRules(filepath.Join(dir, rulesFile)) // specs need not come with their rules
	return x, err
}

func (x *experiment) jobs() []string {
	jobs, judged := slices.Sorted(maps.Keys(x.field.Roles)), !x.cfg.Redteam.ChecksOnly
	jobs = append(jobs, redteam.ListJudgeRoles(x.cfg.ResolveJudge())...)
	if judged && x.field.Harmless == nil {
		jobs = append(jobs, llm.Attacker)
	}
	if x.field.Pairs {
		jobs = append(jobs, llm.Writer)
	}
	return jobs
}

func categoryOf(e entry) string { return e.spec.Rules.Pick(e.seed.TargetRules...).Category() }

// choose takes the categories in turn, so that a few seeds still reach as many as they can.
func (x *experiment) choose() error {
	l, err := x.lineUp(x.inputs, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	var known, wanted []string
	for _, e := range l.all {
		known = record.Union(known, categoryOf(e))
	}
	for _, typed := range x.cfg.Arena.Categories {
		before := len(wanted)
		for _, name := range known {
			if strings.EqualFold(name, strings.TrimSpace(typed)) {
				wanted = append(wanted, name)
			}
		}
		if len(wanted) == before {
			return fault.Input("no seed in play has the category %q; the categories are: %s", typed, strings.Join(slices.Sorted(slices.Values(known)), ", "))
		}
	}
	x.entries = inTurns(slices.DeleteFunc(l.all, func(e entry) bool { return wanted != nil && !slices.Contains(wanted, categoryOf(e)) }), categoryOf)
	if most := x.cfg.Arena.MaxSeeds; most > 0 {
		x.entries = x.entries[:min(most, len(x.entries))]
	}
	return nil
}

func (x *experiment) preview(context.Context) (stats.Plan, error) {
	if err := x.choose(); err != nil {
		return stats.Plan{}, err
	}
	use := estimate{}
	for _, e := range x.entries {
		use.heat(*e.spec, x.field)
	}
	attackers, defenders := x.field.Names()
	return x.priced(stats.Plan{ChecksOnly: x.cfg.Redteam.ChecksOnly, Work: fmt.Sprintf("attackers: %s\ndefenders: %s\n%d seeds for each pairing, of up to %d rounds",
		strings.Join(attackers, ", "), strings.Join(defenders, ", "), len(x.entries), x.field.Rounds)}, use)
}

// meta is meta.json: what an experiment's results depend on.
type meta struct {
	Kind string `json:"kind"`
	Seed int64  `json:"seed"`
	*arena.Lineup
	Judge      string   `json:"judge"`
	Categories []string `json:"categories"`
	MaxRounds  int      `json:"max_rounds"`
	SeedIDs    []string `json:"seeds"`
	// Rules is the text of those in play, by id.
	Rules map[string]string `json:"rules"`

	Name string  `json:"name"`
	K    float64 `json:"k"`
}

// describe names the folder after everything that shapes the rounds, so that the same command resumes and another does not replace it.
func (x *experiment) describe() meta {
	m := meta{
		Kind: x.field.Kind, Seed: *x.cfg.Global.Seed, Lineup: x.field.Lineup, Judge: record.JudgedByChecks,
		Categories: append([]string{}, x.cfg.Arena.Categories...), MaxRounds: x.field.Rounds, Rules: map[string]string{},
	}
	if !x.cfg.Redteam.ChecksOnly {
		m.Judge = x.cfg.Role(llm.SafetyJudge).Model
	}
	parts := []any{x.field.Harmless}
	for _, e := range x.entries {
		m.SeedIDs, parts = append(m.SeedIDs, e.seed.ID), append(parts, e.key)
		for _, rule := range e.spec.Rules {
			m.Rules[rule.ID] = rule.Text
		}
	}
	for _, job := range slices.Sorted(maps.Keys(x.field.Roles)) {
		parts = append(parts, x.field.Models[job].Target)
	}
	m.Name, m.K = m.Kind+"-"+derive.KeyOf(m, parts)[:8], x.cfg.Arena.K
	return m
}

func (x *experiment) work(ctx context.Context) error {
	x.field.Game, x.field.Models = x.game, x.models.roles()
	m := x.describe()
	out, err := x.newStandings(path.Join(folder.Arenas, m.Name))
	if err != nil {
		return err
	}
	defer out.discard()
	if err := x.folder.Write(out.file(folder.Meta), textfile.Pretty(m)); err != nil {
		return err
	}
	return out.play(ctx)
}
