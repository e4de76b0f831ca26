package pipeline

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"specalign/internal/config"
	"specalign/internal/fault"
	"specalign/internal/inference/ollama"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/internal/store"
	"specalign/internal/textfile"
)

const (
	manifestKey = "manifest"
	// unrecordedKey is true from when a run first touches the result files until it has saved their manifest.
	unrecordedKey = "unrecorded"
	// perPage is how many specs and seeds are stored in one value, which bounds the memory that saving takes.
	perPage = 500
)

// manifest is everything, besides the journal, that the result files were made from. It is kept
// in run.db, so that a replay needs nothing else.
type manifest struct {
	Config config.Config `json:"config"`
	// Local holds the digests of local weights by model, and Prompts the user's templates by role.
	Local   map[string]ollama.Model `json:"local"`
	Prompts map[string]string       `json:"prompts"`
	// The page is the first, and More counts those that are stored beside it.
	page
	More  int           `json:"more_pages"`
	Extra []record.Seed `json:"extra_seeds"`
	// Episodes is how many the files hold. For a merge, Shards says how many came from each.
	Episodes int   `json:"episodes"`
	Shards   []int `json:"shards,omitempty"`
	Complete bool  `json:"complete"`
}

type page struct {
	Specs []record.Spec `json:"specs"`
	Seeds []record.Seed `json:"seeds"`
}

func pageKey(n int) string { return fmt.Sprintf("%s:%d", manifestKey, n) }

func pageOf[T any](all []T, n int) []T {
	return all[min(n*perPage, len(all)):min((n+1)*perPage, len(all))]
}

// beginManifest stores the specs and seeds, so that a long run need not hold them. Until the manifest is saved, the folder has none.
func (r *run) beginManifest() (m manifest, err error) {
	specs, seeds := r.played.specs, r.played.seeds
	if !r.topsUp() && !r.following() {
		r.played.specs, r.played.seeds = nil, nil
	}
	m.page, m.More = page{slices.Clone(pageOf(specs, 0)), slices.Clone(pageOf(seeds, 0))}, max(len(specs), len(seeds))/perPage
	for n := 1; n <= m.More && err == nil && !r.task.Replay; n++ {
		err = r.store.SaveState(pageKey(n), page{pageOf(specs, n), pageOf(seeds, n)})
	}
	return m, err
}

func (r *run) saveManifest(m manifest, episodes int, complete bool) (err error) {
	m.Local, m.Prompts, m.Extra = r.models.prepared, r.prompts, r.played.extra.Seeds
	m.Episodes, m.Shards, m.Complete = episodes, r.replayed.Shards, complete
	if m.Config, err = r.recordedConfig(); err != nil {
		return err
	}
	if err := r.store.SaveState(manifestKey, m); err != nil {
		return err
	}
	return r.store.SaveState(unrecordedKey, false)
}

func readManifest(s *store.Store, dir string) (m manifest, err error) {
	var unrecorded bool
	if _, err := s.State(unrecordedKey, &unrecorded); err != nil {
		return m, err
	} else if unrecorded {
		return m, fault.Input("the last run in %s was cut short before it wrote its results; run it again first, which resumes it", dir)
	}
	if found, err := s.State(manifestKey, &m); err != nil {
		return m, err
	} else if !found {
		return m, fault.Input("%s holds no results; if its run was cut short, run it again, which resumes it", filepath.Join(dir, storeFile))
	}
	if m.Config.Redteam.Judge == "" { // format 2 had only this judge, and no setting for it
		m.Config.Redteam.Judge = "json"
	}
	for n := 1; n <= m.More && err == nil; n++ {
		var next page
		_, err = s.State(pageKey(n), &next)
		m.Specs, m.Seeds = append(m.Specs, next.Specs...), append(m.Seeds, next.Seeds...)
	}
	return m, err
}

// readPrompts keeps the user's templates as they were when the run began.
func (r *run) readPrompts() error {
	r.prompts = map[string]string{}
	for job, role := range r.cfg.Roles {
		if role.Prompt != "" {
			f, err := textfile.Read(role.Prompt, textfile.Document)
			if r.prompts[job] = f.Text; err != nil {
				return err
			}
		}
	}
	return nil
}

// follow takes a manifest's settings in place of the command's, with only the journal to answer, and lines up its episodes.
func (r *run) follow(m manifest) (lineup, error) {
	cfg := m.Config
	cfg.Roles = map[string]config.Role{}
	for job, role := range m.Config.Roles {
		if text, custom := m.Prompts[job]; custom && slices.Contains(llm.Jobs(), job) {
			role.Prompt = filepath.Join(r.scratch, job+".tmpl")
			if err := os.WriteFile(role.Prompt, []byte(text), 0o600); err != nil {
				return lineup{}, err
			}
		}
		cfg.Roles[job] = role
	}
	r.replayed, r.cfg, r.prompts = m, &cfg, m.Prompts
	r.models = newModels(r.cfg, (&making{run: r}).jobs(), r.log)
	r.models.offline(r.store, m.Local)
	if err := r.cast(); err != nil {
		return lineup{}, err
	}
	r.played = material{specs: m.Specs, seeds: m.Seeds, extra: extraSeeds{Seeds: m.Extra}}
	l, err := r.lineUp(r.played, r.log)
	if n := len(m.Shards); n > 0 { // the seeds that no shard came to go last
		missed := func(e entry) bool { return e.place/n >= m.Shards[e.place%n] }
		rest := slices.DeleteFunc(slices.Clone(l.all), func(e entry) bool { return !missed(e) })
		l.all = append(slices.DeleteFunc(l.all, missed), rest...)
	}
	l.limit = min(m.Episodes, len(l.all))
	return l, err
}

// following reports whether the run takes its episodes from a manifest, and so makes no request.
func (r *run) following() bool { return r.task.Replay || r.task.Command == Merge }
