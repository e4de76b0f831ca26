// Package pipeline runs the stages in order against one run folder. It finds every fault in the
// input before the first model call, does only the work that the folder does not already hold,
// and decides which pairs go out.
package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync/atomic"

	"specalign/internal/config"
	"specalign/internal/fault"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/internal/stats"
	"specalign/redteam"
	"specalign/specgen"
)

// Stage is a step of generation.
type Stage int

// The stages, in order.
const (
	NoStage Stage = iota
	Rules
	Specs
	Seeds
)

// The commands that play no seeds.
const (
	Merge     = "merge"
	Eval      = "eval"
	Calibrate = "calibrate"
	Arena     = "arena"
	Audit     = "audit"
	Serve     = "serve"
)

// Task is what a command asks for.
type Task struct {
	// Command is the name that the budget adds up under.
	Command string
	// First and Last are the stages to generate. An earlier stage is read from its file, or made if there is none.
	First, Last Stage
	// Play asks for episodes: from the seeds generated or, with no stages, from those at SeedsPath.
	Play      bool
	SeedsPath string
	DryRun    bool
	// Replay asks for the folder's last results to be made again from its journal, in place of all the above.
	Replay bool
	// Models is what Eval or Arena compares, and Labelled is the file that Calibrate reads.
	Models   []string
	Labelled string
	// Experiment is the arena's kind, and Target is what Audit was given.
	Experiment, Target string
	// Token is what Serve asks of every request, if it was typed.
	Token string
	// Shards is the folders that Merge joins.
	Shards []string
}

// chore is a task whose inputs have been read.
type chore interface {
	// jobs lists the roles that it may call.
	jobs() []string
	// preview checks everything that can be checked with no model, and says what the work will take.
	preview(ctx context.Context) (stats.Plan, error)
	work(ctx context.Context) error
}

func (r *run) chore() (chore, error) {
	switch r.task.Command {
	case Eval:
		return newEvaluation(r)
	case Calibrate:
		return newCalibration(r)
	case Arena:
		return newExperiment(r)
	case Audit:
		return newAuditing(r)
	case Serve:
		return newServing(r)
	}
	if r.cfg.Redteam.Shard != "" && r.task.Play && r.task.Last != NoStage {
		return nil, fault.Input("each shard would pay for seeds of its own; make them once with `generate all`, then use `redteam --shard`")
	}
	inputs, err := r.readInputs()
	return &making{run: r, inputs: inputs}, err
}

// Observer is told what happens, from one goroutine at a time.
type Observer interface {
	Plan(stats.Plan)
	Progress(stats.Progress)
	// Episode is called in play order, for episodes that were not already stored.
	Episode(e record.Episode, pairs []record.Pair, drops []record.Drop)
}

type run struct {
	cfg      *config.Config
	task     Task
	observer Observer
	log      *slog.Logger

	*workspace
	models    *models
	generator *specgen.Generator
	game      *redteam.Game
	outcome   stats.Outcome
	// episodeEstimate is what the plan expects one episode to cost.
	episodeEstimate llm.Amount
	// played and prompts go into the manifest, and replayed is the one that a replay or a merge follows.
	played   material
	prompts  map[string]string
	replayed manifest
	// unreplayable counts the episodes that a replay took as stored.
	unreplayable atomic.Int64
	// otherVersionCount is the number of episodes that a replay took as stored because another redteam.Version played them.
	otherVersionCount int
}

// Do carries out a task. If play stops early, it returns what was saved along with the error.
func Do(ctx context.Context, cfg *config.Config, task Task, observer Observer, log *slog.Logger) (outcome stats.Outcome, err error) {
	r := &run{cfg: cfg, task: task, observer: observer, log: log}
	r.outcome.Folder = cfg.Output.BaseDir
	err = r.applyStoredDefaults()
	if err != nil {
		return r.outcome, err
	}
	if task.Command == Merge {
		err = r.merge(ctx)
		return r.outcome, err
	}
	todo, err := r.chore()
	if err != nil {
		return r.outcome, err
	}
	if r.workspace, err = openWorkspace(r.cfg, task); err != nil {
		return r.outcome, err
	}
	defer func() { err = errors.Join(err, r.close(log)) }()
	if task.Replay {
		err = r.replay(ctx)
		return r.outcome, err
	}

	// The preview finds faults before anything is downloaded. It is made again once local weights have their digests.
	r.models = newModels(r.cfg, todo.jobs(), log)
	defer func() { err = errors.Join(err, r.models.close()) }()
	preview := func() (stats.Plan, error) {
		if err := r.cast(); err != nil {
			return stats.Plan{}, err
		}
		return todo.preview(ctx)
	}
	plan, err := preview()
	if err == nil && !task.DryRun {
		if err = r.models.connect(ctx, r.store, task.Command, observer); err == nil && r.models.local != nil {
			plan, err = preview()
		} else if err == nil {
			err = r.cast()
		}
	}
	if err != nil {
		return r.outcome, err
	}
	observer.Plan(plan)
	if task.DryRun {
		r.outcome.Plan = &plan
		return r.outcome, nil
	}
	err = errors.Join(todo.work(ctx), r.writeSpend())
	if lost := r.models.meter.Unknown(); lost.USD > 0 {
		log.Warn(fmt.Sprintf("Calls whose replies were lost, as to a timeout, may have been billed up to $%.4f more.", lost.USD))
	}
	return r.outcome, err
}

// ownConfig gives the run a config that it may change, and returns its settings of play.
func (r *run) ownConfig() *config.Redteam {
	r.cfg = new(*r.cfg)
	r.cfg.Roles = maps.Clone(r.cfg.Roles)
	return &r.cfg.Redteam
}

// addRole gives a contestant's model a job in the run's own config.
func (r *run) addRole(job string, role config.Role) error {
	if at := strings.LastIndex(role.Model, "@"); at > 0 {
		r.log.Warn(fmt.Sprintf("No provider is named %q, so %s is taken as a model at %s.", role.Model[at+1:], role.Model, role.Provider))
	}
	r.cfg.Roles[job] = role
	return r.cfg.CheckRole(job)
}

func (r *run) progress(label string) func(done, total int) {
	return func(done, total int) {
		r.observer.Progress(stats.Progress{Label: label, Done: int64(done), Total: int64(total), Cost: r.costSoFar()})
	}
}

// cast gives the generator and the game their roles as they now stand.
func (r *run) cast() (err error) {
	roles := r.models.roles()
	if r.generator, err = specgen.New(r.cfg.Specgen, r.cfg.ResolveJudge(), roles[llm.Generator], r.log); err != nil {
		return err
	}
	r.game, err = redteam.New(r.cfg.Redteam, roles)
	return err
}
