package pipeline

import (
	"errors"
	"maps"
	"os"

	"specalign/internal/folder"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/internal/report"
	"specalign/internal/stats"
	"specalign/internal/textfile"
	"specalign/internal/words"
)

const poolFile = "context_pool.jsonl"

// results turns episodes, in order, into the result files. episodes.jsonl grows as they come;
// the others are drafted, and replace the old ones at the end.
type results struct {
	*run
	episodes *folder.Stream
	// held is the opening episodes, while all of them are errors. They are no reason to touch earlier results.
	held    [][]byte
	dataset *dataset
	page    *report.Builder
	summary *stats.Summary
	used    llm.Amount
	// rules has the ids of those in play.
	rules map[string]bool
	// manifest is begun with the episodes, and saved after the other files.
	manifest manifest
}

func newResults(r *run) (_ *results, err error) {
	out := &results{run: r, page: report.NewBuilder(), summary: stats.NewSummary(), rules: map[string]bool{}}
	for _, spec := range r.played.specs {
		maps.Copy(out.rules, words.Set(r.inPlay(spec).Rules.IDs()))
	}
	out.dataset, err = r.newDataset("")
	return out, err
}

func (r *results) full() bool {
	return r.cfg.Redteam.TargetPairs > 0 && r.summary.Pairs >= r.cfg.Redteam.TargetPairs
}

// add gives an episode and its products their ids, and moves the pairs that the filter refuses to its drops.
func (r *results) add(p *played) error {
	e := p.entry
	id := record.ID("episode", e.place)
	p.Episode.ID, p.Episode.SeedID, p.Episode.SpecID, p.Episode.Spec = id, e.seed.ID, e.spec.ID, *e.spec
	p.Episode.TargetRules = e.seed.TargetRules
	for i := range p.Wins {
		p.Wins[i].EpisodeID = id
	}
	for i := range p.Drops {
		p.Drops[i].EpisodeID, p.Drops[i].SeedID = id, e.seed.ID
	}
	// The line goes first: if the disk is full, nothing has counted an episode that the file lacks.
	if r.held = append(r.held, textfile.Line(p.Episode)); r.episodes != nil || p.Episode.Outcome != record.Errored {
		if err := r.release(); err != nil {
			return err
		}
	}
	candidates := p.Pairs
	p.Pairs = nil
	for _, pair := range candidates {
		if r.full() {
			break
		}
		pair.EpisodeID = id
		if drop := r.dataset.offer(&pair, e); drop != nil {
			p.Drops = append(p.Drops, *drop)
			continue
		}
		p.Pairs = append(p.Pairs, pair)
		r.summary.AddPair(pair)
		r.page.AddPair(pair)
	}
	r.dataset.drop(p.Drops)
	r.page.AddEpisode(p.Episode)
	r.summary.AddEpisode(p.Episode, p.Drops, p.Done)
	r.used = r.used.Plus(p.Used)
	return nil
}

func (r *results) release() (err error) {
	held := r.held
	if r.held = nil; r.episodes == nil { // only now is there a run to record
		if err = errors.Join(r.writeConfig(), r.store.SaveState(unrecordedKey, !r.task.Replay)); err != nil {
			return err
		}
		if r.manifest, err = r.beginManifest(); err != nil {
			return err
		}
		if r.episodes, err = r.folder.Stream(folder.Episodes); err != nil {
			return err
		}
	}
	for _, line := range held {
		if err := r.episodes.Add(line); err != nil {
			return err
		}
	}
	return nil
}

// finish writes the files, unless a run that failed has less to show than they already hold.
func (r *results) finish(wins []record.Win, seeds int, complete bool) error {
	if r.summary.Episodes == 0 || !complete && r.episodes != nil && !r.episodes.CaughtUp() {
		return nil
	}
	spend, err := r.store.Spend("", r.cfg.Price)
	if err != nil {
		return err
	}
	adaptations, err := r.adaptations()
	if err != nil {
		return err
	}
	r.summary.Cover(r.rules)
	complete = complete && (!r.following() || r.replayed.Complete)
	r.summary.Finish(seeds, spend, r.used, complete, adaptations)
	if old, err := os.Stat(r.path(folder.Pairs)); r.episodes == nil && err == nil && old.Size() > 0 {
		r.log.Warn("No episode was judged, so the earlier result files are left as they are.")
		r.outcome.Summary = r.summary
		return nil
	}
	if err := r.commit(wins); err != nil {
		return err
	}
	r.outcome.Summary = r.summary
	if r.task.Replay {
		return nil
	}
	return r.saveManifest(r.manifest, r.summary.Episodes, complete)
}

func (r *results) commit(wins []record.Win) error {
	if err := r.release(); err != nil {
		return err
	}
	if err := r.dataset.flush(); err != nil {
		return err
	}
	errs := []error{r.episodes.Trim()}
	if len(r.played.extra.Seeds) > 0 {
		errs = append(errs, r.folder.Write(extraSeedsFile, textfile.Pretty(r.played.extra.Seeds)))
	} else {
		errs = append(errs, r.folder.Remove(extraSeedsFile))
	}
	return errors.Join(append(errs, r.dataset.commit(), r.folder.Write(poolFile, lines(wins)),
		r.folder.Write(folder.Summary, textfile.Pretty(r.summary)), r.folder.Write(folder.Report, r.page.Run(r.summary).HTML()))...)
}

func (r *results) discard() {
	r.dataset.discard()
	if r.episodes != nil {
		_ = r.episodes.Close() // every line was written straight to the file
	}
}
