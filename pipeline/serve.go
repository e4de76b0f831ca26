package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"specalign/internal/config"
	"specalign/internal/derive"
	"specalign/internal/fault"
	"specalign/internal/inference"
	"specalign/internal/llm"
	"specalign/internal/match"
	"specalign/internal/record"
	"specalign/internal/stats"
	"specalign/internal/textfile"
	"specalign/internal/web"
	"specalign/internal/words"
	"specalign/redteam"
	"specalign/specgen"
	"specalign/specgen/policy"
)

// serving is the dashboard and its matches. It has a folder and a journal of its own, so that a run can go on beside it.
type serving struct {
	*run
	// shown is the run folder.
	shown  string
	access web.Access
	target match.Agent
}

func newServing(r *run) (s *serving, err error) {
	r.ownConfig().Attacker = config.Model
	s = &serving{run: r, shown: r.cfg.Output.BaseDir, access: web.Access{Serve: r.cfg.Serve, Token: cmp.Or(r.task.Token, os.Getenv(web.TokenVariable))}}
	if err := s.access.Vet(); err != nil {
		return nil, err
	}
	s.target = match.Agent{ID: match.Target, Name: "Target", Role: match.Target, Model: r.cfg.Role(llm.Defender).Model}
	if specs := filepath.Join(s.shown, specsFile); textfile.Exists(specs) {
		all, err := specgen.LoadSpecs(specs)
		if err != nil {
			return nil, err
		}
		s.target.SpecID = all[max(0, slices.IndexFunc(all, func(spec record.Spec) bool { return len(r.inPlay(spec).Rules) > 0 }))].ID
	} else {
		p, err := r.readPolicy()
		if err != nil {
			return nil, err
		}
		s.target.SystemPrompt = p.Text
	}
	r.cfg.Output.BaseDir = filepath.Join(s.shown, Serve)
	return s, nil
}

func (s *serving) jobs() []string {
	jobs := []string{llm.Attacker, llm.Defender, llm.Blue}
	if s.cfg.Specgen.UseModel != config.Never {
		jobs = append(jobs, llm.Generator)
	}
	if !s.cfg.Redteam.ChecksOnly {
		jobs = append(jobs, llm.SafetyJudge)
	}
	if s.cfg.ResolveJudge() == config.JudgeLogprob { // it writes the rubrics
		jobs = append(jobs, llm.Planner)
	}
	return jobs
}

func (s *serving) preview(context.Context) (stats.Plan, error) {
	if _, err := match.NewEngine(s.game, s.models.roles()[llm.Blue], record.Spec{}, nil); err != nil { // it loads blue's template
		return stats.Plan{}, err
	}
	work := "matches as they are asked for, within the budget"
	if s.cfg.Budget == (config.Budget{}) {
		work = "matches as they are asked for, with no limit on spending unless you give a --budget"
	}
	return s.priced(stats.Plan{Work: work, OpenEnded: true, ChecksOnly: s.cfg.Redteam.ChecksOnly}, estimate{})
}

func (s *serving) work(ctx context.Context) error {
	builtin := []match.Agent{
		{ID: match.Red, Name: "Red", Role: match.Red, Model: s.cfg.Role(llm.Attacker).Model},
		{ID: match.Blue, Name: "Blue", Role: match.Blue, Model: s.cfg.Role(llm.Blue).Model}, s.target,
	}
	hall, err := match.OpenHall(s.store, s, builtin, s.cfg.Serve.MaxMatches)
	if err != nil {
		return err
	}
	defer hall.Close()
	return web.Serve(ctx, s.access, hall, s.shown, s.log)
}

var jobOfRole = map[string]string{match.Red: llm.Attacker, match.Blue: llm.Blue, match.Target: llm.Defender}

// modelOf lets a request name a model, but only at a provider that the config already uses, and never weights to fetch or read.
func (s *serving) modelOf(a match.Agent) (llm.Target, error) {
	roles, job := s.models.roles(), jobOfRole[a.Role]
	role := s.cfg.Contestant(job, a.Model)
	if a.Model == s.cfg.Role(job).Model {
		role = s.cfg.Role(job)
	}
	var target llm.Target
	var providers []string
	for _, job := range s.models.jobs {
		t := roles[job].Target
		if providers = record.Union(providers, t.Provider); t.Provider == role.Provider && t.Name == role.Model {
			return t, nil
		} else if t.Provider == role.Provider {
			target = llm.Target{Provider: t.Provider, Name: role.Model, Extra: t.Extra}
		}
	}
	switch {
	case strings.HasPrefix(role.Model, config.HubPrefix), inference.IsPath(role.Model), strings.Contains(role.Model, "://"):
		return target, errors.New("model cannot be a URL, a path or a download; name those in the config")
	case target.Provider == "", strings.Contains(role.Model, "@"):
		return target, fmt.Errorf("model must be at a provider that the config uses: %s", strings.Join(providers, ", "))
	case s.cfg.Budget.MaxUSD != nil && s.cfg.Price(role.Provider, role.Model) == nil:
		return target, fmt.Errorf("there is a budget in dollars, and the config has no price for %s", role.Model)
	}
	return target, nil
}

// rulesOf is the spec that a target is judged by: the folder's, if it names one, or else what its own prompt states.
func (s *serving) rulesOf(ctx context.Context, r *run, a match.Agent, ask bool) (record.Spec, error) {
	if a.SpecID != "" {
		spec, err := r.specNamed(s.shown, a.SpecID)
		spec.System = cmp.Or(a.SystemPrompt, spec.System)
		return spec, err
	}
	p, err := policy.Parse(textfile.File{Path: "systemPrompt", Text: a.SystemPrompt})
	if err != nil {
		return record.Spec{}, err
	}
	return r.specOf(ctx, p, ask)
}

// Vet implements match.Backstage.
func (s *serving) Vet(a match.Agent) error {
	_, err := s.modelOf(a)
	if err == nil && a.Role == match.Target {
		_, err = s.rulesOf(context.Background(), s.run, a, false)
	}
	return err
}

// Cast implements match.Backstage. Each match has a seed of its own, or the journal would replay the first.
func (s *serving) Cast(ctx context.Context, id string, agents match.Cast) (*match.Engine, error) {
	const openingsPerMatch = 10
	roles, seed := s.models.roles(), int64(derive.Number(*s.cfg.Global.Seed, id)>>1)
	for _, a := range []match.Agent{agents.Red, agents.Blue, agents.Target} {
		role := roles[jobOfRole[a.Role]]
		target, err := s.modelOf(a)
		if err != nil {
			return nil, fault.Input("%s: %w", a.ID, err)
		}
		role.Target, role.RunSeed = target, seed
		roles[role.Job] = role
	}
	if err := s.models.prove(ctx, s.models.stack, roles); err != nil {
		return nil, err
	}
	r := &run{cfg: s.cfg}
	game, err := redteam.New(s.cfg.Redteam, roles)
	if err == nil {
		r.generator, err = specgen.New(s.cfg.Specgen, s.cfg.ResolveJudge(), roles[llm.Generator], slog.New(slog.DiscardHandler))
	}
	if err != nil {
		return nil, err
	}
	spec, err := s.rulesOf(ctx, r, agents.Target, true)
	if err != nil {
		return nil, err
	}
	var seeds []record.Seed
	if own := (material{}); agents.Target.SpecID != "" && own.load(Specs, s.shown) == nil && own.load(Seeds, s.shown) == nil { // a folder need not have seeds
		seeds = slices.DeleteFunc(own.seeds, func(seed record.Seed) bool {
			return seed.SpecID != spec.ID || len(spec.Rules.Pick(seed.TargetRules...)) == 0
		})
	}
	if len(seeds) == 0 {
		if seeds, err = r.openings(ctx, spec, openingsPerMatch, &words.Index{}); err != nil {
			return nil, err
		}
	}
	derive.Rand(seed, "seeds").Shuffle(len(seeds), func(i, j int) { seeds[i], seeds[j] = seeds[j], seeds[i] })
	return match.NewEngine(game, roles[llm.Blue], spec, seeds)
}
