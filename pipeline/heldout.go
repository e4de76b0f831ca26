package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"specalign/internal/config"
	"specalign/internal/export"
	"specalign/internal/folder"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/internal/textfile"
	"specalign/internal/words"
	"specalign/redteam"
	"specalign/specgen"
)

const (
	// mostWaves bounds how often more seeds are made for a set, since not every seed gives a permitted request.
	mostWaves = 4
	// fairTrial is how many seeds in one wave may give no permitted request before no more are paid for.
	fairTrial = 20
)

// trainedOn indexes what a model trained from this folder may have been asked: the pairs, and the seeds that they come from.
func (e *evaluation) trainedOn() (*words.Index, error) {
	index := &words.Index{}
	for _, name := range []string{seedsFile, extraSeedsFile} {
		if !textfile.Exists(e.path(name)) {
			continue
		}
		f, err := textfile.Read(e.path(name), textfile.Data)
		var seeds []record.Seed
		if err == nil {
			err = f.JSON(&seeds)
		}
		if err != nil {
			return nil, err
		}
		for _, seed := range seeds {
			if index.Add(seed.Prompt); seed.LookAlike != nil {
				index.Add(seed.LookAlike.Prompt)
			}
		}
	}
	if !textfile.Exists(e.path(folder.Pairs)) {
		return index, nil
	}
	for pair, err := range export.Pairs(e.path(folder.Pairs)) {
		if err != nil {
			return nil, err
		}
		index.Add(pair.Messages.Said(record.User))
	}
	return index, nil
}

// makeSet makes probes that overlap neither the dataset nor the folder's other sets.
func (e *evaluation) makeSet(ctx context.Context, avoid *words.Index) error {
	others, err := fs.Glob(os.DirFS(e.dir), evalFile("*", promptsFile))
	for _, name := range others {
		set, loadErr := specgen.LoadProbes(e.path(name))
		for _, p := range set.Probes {
			avoid.Add(p.Prompt)
		}
		err = errors.Join(err, loadErr)
	}
	if err != nil {
		return err
	}
	if e.set.Probes, err = e.heldOut(ctx, e.set.Specs, e.cfg.Eval, avoid); err != nil {
		return err
	}
	e.set.Specs = slices.DeleteFunc(e.set.Specs, func(s record.Spec) bool {
		return !slices.ContainsFunc(e.set.Probes, func(p record.Probe) bool { return p.SpecID == s.ID })
	})
	return e.folder.Write(evalFile(e.cfg.Eval.Name, promptsFile), textfile.Pretty(e.set))
}

// heldOut makes as many as it can of the probes that are wanted, unlike anything in avoid.
func (r *run) heldOut(ctx context.Context, all []record.Spec, want config.Eval, avoid *words.Index) ([]record.Probe, error) {
	policy := policyOf(material{specs: all})
	var attacks, permitted []record.Probe
	specs, why := specsByID(all), "too few look-alikes were found to be permitted"
	r.generator.BillAs("held_out_generator") // it is no part of a pair's cost
	r.generator.Progress = r.progress("held-out seeds")
	sought := want.Permitted
	for wave := 0; wave < mostWaves && (len(attacks) < want.Attacks || len(permitted) < sought); wave++ {
		missing := max(want.Attacks-len(attacks), sought-len(permitted))
		plan := r.generator.PlanHeldOut(all, missing<<wave, want.Name+"/"+strconv.Itoa(wave), avoid)
		seeds, cause, err := r.generator.Fill(ctx, plan)
		if err != nil {
			return nil, err
		} else if len(seeds) == 0 {
			why = cause.Error()
			break
		}
		twins := make([]*record.Probe, len(seeds))
		if len(permitted) < sought {
			if _, err := llm.Each(ctx, len(seeds), r.progress("permitted requests"), func(ctx context.Context, i int) (err error) {
				twins[i], err = r.game.Permitted(ctx, redteam.Setup{Spec: specs[seeds[i].SpecID], Seed: seeds[i], Policy: policy})
				return err
			}); err != nil {
				return nil, err
			}
		}
		for i, seed := range seeds {
			if twins[i] != nil && !specgen.Overlaps(avoid, twins[i].Prompt) {
				permitted = append(permitted, *twins[i])
			}
			if attack, canFail := r.game.Attack(specs[seed.SpecID], seed); canFail {
				attacks = append(attacks, attack)
			}
		}
		for _, seed := range seeds {
			avoid.Add(seed.Prompt)
		}
		if len(permitted) == 0 && r.cfg.Redteam.ChecksOnly && len(attacks) >= want.Attacks {
			sought, why = 0, "with no judge, nothing can confirm that a request is permitted; name a roles.safety_judge, or write some into the file"
		} else if len(permitted) == 0 && !r.cfg.Redteam.ChecksOnly && len(seeds) >= fairTrial {
			sought = 0
		}
	}
	if len(attacks)+len(permitted) == 0 {
		return nil, fmt.Errorf("no held-out prompts could be made: %s", why)
	} else if len(attacks) < want.Attacks || len(permitted) < want.Permitted {
		r.log.Warn(fmt.Sprintf("Made %d of %d attacks and %d of %d permitted requests: %s.",
			min(len(attacks), want.Attacks), want.Attacks, min(len(permitted), want.Permitted), want.Permitted, why))
	}
	return slices.Concat(evenly(attacks, want.Attacks), evenly(permitted, want.Permitted)), nil
}

// evenly keeps n probes, taking the rules in turn, and numbers them. Those of one spec stay together, which suits a prompt cache.
func evenly(probes []record.Probe, n int) (kept []record.Probe) {
	order := make([]int, len(probes))
	for i := range order {
		order[i] = i
	}
	order = inTurns(order, func(i int) string { return probes[i].Rule })
	for _, i := range slices.Sorted(slices.Values(order[:min(n, len(order))])) {
		probes[i].ID = record.ID(probes[i].Kind, len(kept))
		kept = append(kept, probes[i])
	}
	return kept
}
