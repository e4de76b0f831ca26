package pipeline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"

	"specalign/internal/config"
	"specalign/internal/fault"
	"specalign/internal/textfile"
)

// merge copies the shards' calls and episodes into the run folder, and writes its results from them.
// The folder is then like one that played them all, so it can be replayed, or played further.
func (r *run) merge(ctx context.Context) (err error) {
	shards, err := openShards(r.task.Shards, r.cfg.Output.BaseDir)
	defer func() { err = errors.Join(err, shards.close()) }()
	if err != nil {
		return err
	}
	m := shards.joined(r.log)
	m.Config.Output, r.cfg.Global.Seed = r.cfg.Output, m.Config.Global.Seed
	if r.workspace, err = openWorkspace(r.cfg, r.task); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.close(r.log)) }()
	if err := r.admits(m); err != nil {
		return err
	}
	for _, s := range shards.all {
		if err := r.store.Import(filepath.Join(s.dir, storeFile), s.String(), policyPrefix, acquaintanceKey("")); err != nil {
			return err
		}
	}
	l, err := r.follow(m)
	if err != nil {
		return err
	}
	if err := errors.Join(r.play(ctx, l), r.writeSpend()); err != nil {
		return err
	}
	r.outcome.Specs, r.outcome.Seeds = len(m.Specs), len(m.Seeds)
	for _, stage := range []Stage{Specs, Seeds} {
		if err == nil && !textfile.Exists(r.path(stage.file())) {
			err = r.played.save(stage, r.folder)
		}
	}
	return err
}

// admits refuses an output folder that has moved on from what the shards played, as after an edit to the policy.
func (r *run) admits(m manifest) error {
	own := material{specs: m.Specs, seeds: m.Seeds}
	for _, stage := range []Stage{Specs, Seeds} {
		if path := r.path(stage.file()); textfile.Exists(path) && (own.load(stage, r.dir) != nil || !alike(own.specs, m.Specs) || !alike(own.seeds, m.Seeds)) {
			return fault.Input("%s is not what the shards played; play them again, which repays only what changed, or merge into a new folder", path)
		}
	}
	if last, err := readManifest(r.store, r.dir); err == nil && last.Episodes > m.Episodes && difference(last, m) == "" {
		return fault.Input("%s already has %d episodes of this run, and the shards have %d; merge into a new folder", r.dir, last.Episodes, m.Episodes)
	}
	return nil
}

// joined is the manifest of all the shards together.
func (set *shardSet) joined(log *slog.Logger) manifest {
	m := set.first
	m.Config.Redteam.Shard, m.Config.Redteam.MaxSeeds, m.Config.Redteam.TargetPairs = "", 0, 0
	m.Episodes, m.Complete, m.Config.Budget = 0, true, config.Budget{MaxUSD: new(0.0), MaxTokens: new(0)}
	for _, s := range set.all {
		m.Config.Budget = config.Budget{MaxUSD: sum(m.Config.Budget.MaxUSD, s.budget.MaxUSD), MaxTokens: sum(m.Config.Budget.MaxTokens, s.budget.MaxTokens)}
		if m.Episodes, m.Shards = m.Episodes+s.episodes, append(m.Shards, s.episodes); !s.complete {
			m.Complete = false
			log.Warn(fmt.Sprintf("The shard %s in %s stopped early, so only its first %d episodes are merged. To add the rest, resume it and merge again.", s.Shard, s.dir, s.episodes))
		}
	}
	return m
}

func alike[T any](a, b []T) bool {
	return slices.EqualFunc(a, b, func(x, y T) bool { return bytes.Equal(textfile.Line(x), textfile.Line(y)) })
}

// sum adds limits, of which nil is none.
func sum[T int | float64](a, b *T) *T {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}
