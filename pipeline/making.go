package pipeline

import (
	"context"
	"log/slog"
	"slices"

	"specalign/internal/config"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/internal/stats"
	"specalign/redteam"
)

// making generates some stages, plays the seeds, or both.
type making struct {
	*run
	inputs material
	warned bool
}

func (r *making) work(ctx context.Context) error {
	if err := r.readPrompts(); err != nil {
		return err
	}
	m, err := r.generate(ctx, r.inputs, false)
	if err != nil {
		return err
	}
	r.outcome.Rules, r.outcome.Specs, r.outcome.Seeds = len(m.rules), len(m.specs), len(m.seeds)
	if !r.task.Play {
		return r.writeConfig()
	}
	if err := r.recallExtra(&m); err != nil {
		return err
	}
	r.played, r.inputs = m, material{}
	lineup, err := r.lineUp(m, r.log)
	if err != nil {
		return err
	}
	return r.play(ctx, lineup)
}

func (r *making) jobs() (jobs []string) {
	if use := r.cfg.Specgen.UseModel; r.task.Last != NoStage && use == config.Always || (r.task.Last == Seeds || r.topsUp()) && use != config.Never {
		jobs = append(jobs, llm.Generator)
	}
	if r.task.Play {
		jobs = append(jobs, redteam.Jobs(r.cfg.Redteam, r.cfg.ResolveJudge())...)
		if r.cfg.Redteam.Pool.MaxSize > 0 {
			jobs = append(jobs, llm.Embedder)
		}
	}
	return jobs
}

func (r *making) preview(ctx context.Context) (plan stats.Plan, err error) {
	m, err := r.generate(ctx, r.inputs, true)
	if err != nil {
		return plan, err
	}
	s := r.cfg.Redteam
	plan = stats.Plan{Rules: len(m.rules), Specs: len(m.specs), Seeds: len(m.seeds), ChecksOnly: s.ChecksOnly}
	if m.policy != nil {
		plan.Policy = m.policy.Path
	}
	plan.NeedsRubricWriter = r.generator.ChecksOnly && !s.ChecksOnly && r.task.Last >= Specs
	if r.generator.ChecksOnly {
		plan.CheckedRules = len(m.rules.Checked())
	}
	e := estimate{}
	e.generation(m, r.cfg.Specgen)
	if r.task.Play {
		if err := r.recallExtra(&m); err != nil {
			return plan, err
		}
		lineup, err := r.lineUp(m, slog.New(slog.DiscardHandler))
		if err != nil {
			return plan, err
		}
		plan.Episodes, plan.MaxRounds, plan.TargetPairs = len(lineup.playing()), s.MaxRounds, s.TargetPairs
		for _, entry := range lineup.playing() {
			var stored struct {
				Done bool `json:"done"`
			}
			if _, err := r.store.Episode(entry.key, &stored); err != nil {
				return plan, err
			} else if stored.Done {
				plan.Stored++
			} else {
				e.episode(*entry.spec, s, r.cfg.ResolveJudge())
			}
		}
	}
	plan, err = r.priced(plan, e)
	play := record.Sum(slices.DeleteFunc(slices.Clone(plan.Roles), func(s record.Spend) bool { return s.Role == llm.Generator }))
	r.episodeEstimate = llm.Amount{USD: play.Cost, Tokens: play.Tokens}.Times(1 / float64(max(1, plan.Episodes-plan.Stored)))
	if err == nil && !r.warned {
		r.warned, err = true, r.warnIfStale(r.inputs)
	}
	return plan, err
}
