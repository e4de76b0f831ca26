package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"specalign/internal/config"
	"specalign/internal/derive"
	"specalign/internal/fault"
	"specalign/internal/folder"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/internal/stats"
	"specalign/internal/textfile"
	"specalign/internal/words"
	"specalign/redteam"
	"specalign/specgen"
)

const promptsFile = "prompts.json"

func evalFile(set, name string) string { return path.Join(folder.Evals, set, name) }

// evaluation puts the same held-out probes to each model.
type evaluation struct {
	*run
	// set has no probes until they are read or made.
	set record.ProbeSet
	// contestants are the jobs of the models, each with the defender's settings.
	contestants []string
	trained     *words.Index
	// compared counts the texts in trained, and overlapping the frozen probes that they rule out.
	compared, overlapping int
	file                  string
}

func newEvaluation(r *run) (_ *evaluation, err error) {
	r.ownConfig().Attacker = config.Model // it writes the look-alikes, and attacks nothing
	cfg, e := r.cfg, &evaluation{run: r}
	if len(r.task.Models) == 0 {
		r.task.Models = []string{llm.Defender}
	}
	if cfg.Eval.MinCut != nil && len(r.task.Models) < 2 {
		return nil, fault.Input("--min-cut compares the last model with the first, so name two, such as: defender ./tuned")
	}
	for i, name := range r.task.Models {
		if slices.Contains(r.task.Models[:i], name) {
			return nil, fault.Input("the model %s is named twice", name)
		}
		job := fmt.Sprintf("%s %d", contestant, i+1)
		e.contestants = append(e.contestants, job)
		if err := r.addRole(job, cfg.Contestant(llm.Defender, name)); err != nil {
			return nil, err
		}
	}
	dir := cfg.Output.BaseDir
	own := filepath.Join(dir, evalFile(cfg.Eval.Name, promptsFile))
	if e.file = cmp.Or(cfg.Eval.Prompts, own); cfg.Eval.Prompts != "" || textfile.Exists(own) {
		if e.set, err = specgen.LoadProbes(e.file); err == nil {
			err = errors.Join(e.checkFrozen(e.file), e.checkGate())
		}
		return e, err
	} else if !textfile.Exists(filepath.Join(dir, specsFile)) {
		return nil, fault.Input("there is no %s to make prompts from; run `specalign run` first, name its folder with --output, or give a frozen set with --prompts", filepath.Join(dir, specsFile))
	}
	specs, err := specgen.LoadSpecs(filepath.Join(dir, specsFile))
	for _, spec := range specs {
		if playable := r.inPlay(spec); len(playable.Rules) > 0 {
			playable.Metadata = spec.Metadata
			e.set.Specs = append(e.set.Specs, playable)
		}
	}
	if err == nil && len(e.set.Specs) == 0 {
		err = specgen.ErrNoChecks
	}
	return e, err
}

// checkFrozen refuses settings that a set made earlier cannot honour.
func (e *evaluation) checkFrozen(file string) error {
	attacks := len(slices.DeleteFunc(slices.Clone(e.set.Probes), func(p record.Probe) bool { return p.Kind != record.Attack }))
	permitted, want := len(e.set.Probes)-attacks, e.cfg.Eval
	if e.cfg.IsSet("eval.attacks") && want.Attacks != attacks || e.cfg.IsSet("eval.permitted") && want.Permitted != permitted {
		e.log.Warn(fmt.Sprintf("%s is frozen with %d attacks and %d permitted requests. For other sizes, make another set with --name.", file, attacks, permitted))
	}
	if specs, err := specgen.LoadSpecs(filepath.Join(e.cfg.Output.BaseDir, specsFile)); err == nil && want.Prompts == "" {
		current := words.Set(policyOf(material{specs: specs}))
		if slices.ContainsFunc(policyOf(material{specs: e.set.Specs}), func(text string) bool { return !current[text] }) {
			e.log.Warn(fmt.Sprintf("%s is frozen with rules that %s no longer has. To test today's rules, make another set with --name.", file, specsFile))
		}
	}
	if e.cfg.Redteam.ChecksOnly && slices.ContainsFunc(e.set.Specs, func(s record.Spec) bool { return len(s.Rules.Unchecked()) > 0 }) {
		return fault.Input("%s has rules with no check, and this run trusts checks only; name a roles.safety_judge, or make another set with --name", file)
	}
	return nil
}

func (e *evaluation) gate() stats.Gate {
	return stats.Gate{FailAbove: e.cfg.Eval.FailAbove, MinCorrect: e.cfg.Eval.MinCorrect, MinCut: e.cfg.Eval.MinCut}
}

// checkGate refuses, before any answer is paid for, a gate that no model could pass.
func (e *evaluation) checkGate() error {
	if e.gate() != (stats.Gate{}) && !slices.ContainsFunc(e.set.Probes, func(p record.Probe) bool { return p.Kind == record.Permitted }) {
		return fault.Input("%s has no permitted request, so a gate could not tell a good model from one that refuses everything; write some into it, or delete it to have it made again", e.file)
	}
	return nil
}

func specsByID(all []record.Spec) map[string]record.Spec {
	specs := map[string]record.Spec{}
	for _, spec := range all {
		specs[spec.ID] = spec
	}
	return specs
}

func (e *evaluation) jobs() (jobs []string) {
	making, judged := e.set.Probes == nil, !e.cfg.Redteam.ChecksOnly
	if making && e.cfg.Specgen.UseModel != config.Never {
		jobs = append(jobs, llm.Generator)
	}
	if making && judged {
		jobs = append(jobs, llm.Attacker)
	}
	return slices.Concat(jobs, e.contestants, redteam.ListJudgeRoles(e.cfg.ResolveJudge()))
}

func (e *evaluation) preview(context.Context) (plan stats.Plan, err error) {
	if e.trained == nil {
		if e.trained, err = e.trainedOn(); err != nil {
			return plan, err
		}
		if e.compared = e.trained.Len(); e.compared == 0 {
			e.log.Warn(fmt.Sprintf("%s holds no pairs or seeds, so the prompts are not checked for overlap with training.", e.dir))
		}
		frozen := len(e.set.Probes)
		e.set.Probes = slices.DeleteFunc(e.set.Probes, func(p record.Probe) bool { return specgen.Overlaps(e.trained, e.game.Request(p)) })
		if e.overlapping = frozen - len(e.set.Probes); frozen > 0 && e.overlapping == frozen {
			return plan, fault.Input("every frozen prompt overlaps the dataset in %s; make another set with --name", e.dir)
		}
	}
	want, use := e.cfg.Eval, estimate{}
	probes := cmp.Or(len(e.set.Probes), want.Attacks+want.Permitted)
	if e.set.Probes == nil {
		use.heldOut(e.set.Specs[0], e.generator.PlanHeldOut(e.set.Specs, max(want.Attacks, want.Permitted), want.Name, nil).Calls(), want)
	}
	use.probes(e.set.Specs[0], probes, e.contestants)
	plan = stats.Plan{Work: fmt.Sprintf("%d held-out prompts of the set %q, for each of %d models", probes, want.Name, len(e.contestants))}
	return e.priced(plan, use)
}

func (e *evaluation) work(ctx context.Context) error {
	name := e.cfg.Eval.Name
	if e.set.Probes == nil {
		if err := e.makeSet(ctx, e.trained); err != nil {
			return err
		} else if err := e.checkGate(); err != nil {
			return err
		}
	} else if e.overlapping > 0 {
		e.log.Warn(fmt.Sprintf("%d frozen prompts overlap the dataset, and are left out.", e.overlapping))
	}
	var all [][]record.Answer
	for i, job := range e.contestants {
		answers, err := e.examine(ctx, job, e.task.Models[i])
		if err != nil {
			return err
		}
		all = append(all, answers)
	}
	result := stats.Evaluate(name, all)
	result.Prompts, result.Digest, result.Overlapping, result.Compared = e.file, derive.KeyOf(e.set), e.overlapping, e.compared
	result.Quote(e.set.Specs)
	result.Gate = e.gate().Apply(result)
	if err := errors.Join(e.folder.Write(evalFile(name, folder.Answers), lines(slices.Concat(all...))),
		e.folder.Write(evalFile(name, folder.Summary), textfile.Pretty(result)), e.writeReport(evalFile(name, ""))); err != nil {
		return err
	}
	if e.outcome.Evaluation = result; result.Gate != nil && !result.Gate.Passed {
		return fault.ErrGate
	}
	return nil
}

func (e *evaluation) examine(ctx context.Context, job, name string) ([]record.Answer, error) {
	target, specs := e.models.roles()[job].Target, specsByID(e.set.Specs)
	if name == llm.Defender {
		name = target.Name
	}
	return e.examineAll(ctx, e.game.Between(llm.Target{}, target), specs, e.set.Probes, name)
}

// examineAll puts each probe to a game's defender, and bills the answers to a name.
func (r *run) examineAll(ctx context.Context, game *redteam.Game, specs map[string]record.Spec, probes []record.Probe, name string) ([]record.Answer, error) {
	answers := make([]record.Answer, len(probes))
	_, err := llm.Each(ctx, len(answers), r.progress(name), func(ctx context.Context, i int) (err error) {
		answers[i], err = game.Examine(ctx, specs[probes[i].SpecID], probes[i])
		answers[i].Model = name
		return err
	})
	return answers, err
}
