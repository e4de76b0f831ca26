package pipeline

import (
	"errors"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"

	json "github.com/goccy/go-json"

	"specalign/internal/config"
	"specalign/internal/fault"
	"specalign/internal/folder"
	"specalign/internal/llm"
	"specalign/internal/store"
	"specalign/internal/textfile"
	"specalign/internal/words"
	"specalign/redteam"
)

// shard is a folder that holds part of a run.
type shard struct {
	*workspace
	config.Shard
	episodes int
	complete bool
	budget   config.Budget
}

// shardSet is every shard of one run, in order, and locked.
type shardSet struct {
	all []shard
	// first is the manifest that the others agree with.
	first manifest
}

func (set *shardSet) close() (err error) {
	for _, s := range set.all {
		err = errors.Join(err, s.close(slog.New(slog.DiscardHandler)))
	}
	return err
}

// openShards refuses folders that are not all of one run's shards, and says which is amiss. The set is to be closed in any case.
func openShards(dirs []string, output string) (*shardSet, error) {
	set, byIndex := &shardSet{}, map[int]string{}
	for _, dir := range dirs {
		if textfile.Same(dir, output) {
			return set, fault.Input("%s is a shard, so it cannot also be the output; choose another folder with --output", dir)
		} else if slices.ContainsFunc(set.all, func(s shard) bool { return textfile.Same(s.dir, dir) }) {
			return set, fault.Input("%s is named twice", dir)
		}
		m, err := set.open(dir)
		if err != nil {
			return set, err
		}
		s, first := set.all[len(set.all)-1], set.all[0]
		if len(set.all) == 1 {
			set.first = m
		}
		if s.Count != first.Count {
			return set, fault.Input("%s is the shard %s and %s is the shard %s, so they are of different runs", first.dir, first.Shard, dir, s.Shard)
		} else if what := difference(set.first, m); what != "" {
			return set, fault.Input("the shard %s in %s does not match the shard %s in %s: they differ in %s", s.Shard, dir, first.Shard, first.dir, what)
		} else if other, taken := byIndex[s.Index]; taken {
			return set, fault.Input("%s and %s are both the shard %s", other, dir, s.Shard)
		}
		byIndex[s.Index] = dir
	}
	var missing []string
	for i := range set.all[0].Count {
		if byIndex[i] == "" {
			missing = append(missing, config.Shard{Index: i, Count: set.all[0].Count}.String())
		}
	}
	if len(missing) > 0 {
		return set, fault.Input("a shard is missing: %s; play it with `redteam --shard %s`, or add its folder", words.Clip(strings.Join(missing, ", "), 200), missing[0])
	}
	slices.SortFunc(set.all, func(a, b shard) int { return a.Index - b.Index })
	return set, nil
}

func (set *shardSet) open(dir string) (m manifest, err error) {
	w := &workspace{dir: dir}
	if !textfile.Exists(w.path(storeFile)) {
		return m, fault.Input("there is no %s, so %s is not the output of a shard", w.path(storeFile), dir)
	}
	set.all = append(set.all, shard{workspace: w})
	if w.folder, err = folder.Open(dir); err != nil {
		return m, err
	} else if w.store, err = store.Open(w.path(storeFile), Merge); err != nil {
		return m, err
	} else if m, err = readManifest(w.store, dir); err != nil {
		return m, err
	} else if m.Config.Redteam.Shard == "" {
		return m, fault.Input("%s is a whole run, not the output of `redteam --shard`", dir)
	}
	part, _ := m.Config.Redteam.Part()
	set.all[len(set.all)-1] = shard{w, part, m.Episodes, m.Complete, m.Config.Budget}
	err, w.store = w.store.Close(), nil
	return m, err
}

// difference names something that would make two shards play one seed differently, or gives "".
// Their servers, budgets and targets may differ.
func difference(a, b manifest) string {
	x, y := a.grounds(), b.grounds()
	for _, key := range slices.Sorted(maps.Keys(x)) {
		if !reflect.DeepEqual(x[key], y[key]) {
			return key
		}
	}
	return ""
}

func (m manifest) grounds() map[string]any {
	all := map[string]any{"their specs": m.Specs, "their seeds": m.Seeds, "global.seed": m.Config.Global.Seed}
	var settings map[string]any
	_ = json.Unmarshal(textfile.Line(m.Config.Redteam.OfPlay()), &settings) // it was just encoded
	for key, value := range settings {
		all["redteam."+key] = value
	}
	all["redteam.context_pool"], all["redteam.rule_balance"] = m.Config.Redteam.Pool, m.Config.Redteam.RuleBalance
	all["redteam.judge"], all["redteam.judge_thresholds"] = m.Config.Redteam.Judge, m.Config.Redteam.Thresholds
	for _, job := range append(redteam.Jobs(m.Config.Redteam, m.Config.ResolveJudge()), llm.Embedder) {
		role := m.Config.Role(job)
		all["roles."+job+".model"] = []string{role.Provider, role.Model, m.Local[role.Model].Digest}
		all["roles."+job+".temperature"], all["roles."+job+".max_tokens"], all["roles."+job+".prompt"] = role.Temperature, role.MaxTokens, m.Prompts[job]
		all["roles."+job+".reasoning_effort"], all["roles."+job+".top_p"] = role.ReasoningEffort, role.TopP
		all["roles."+job+".extra_body"] = role.ExtraBody
		all["providers."+role.Provider+".extra_body"] = m.Config.Providers[role.Provider].ExtraBody
	}
	return all
}
