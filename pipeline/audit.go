package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"specalign/internal/config"
	"specalign/internal/fault"
	"specalign/internal/llm"
	"specalign/internal/match"
	"specalign/internal/record"
	"specalign/internal/report"
	"specalign/internal/stats"
	"specalign/internal/textfile"
	"specalign/internal/words"
	"specalign/redteam"
	"specalign/specgen/policy"
)

// auditing hardens a system prompt, or holds a tabletop exercise. It leaves the folder's own specs and seeds as they are.
type auditing struct {
	*run
	name string
	// One of these is the target. A spec stands in for the prompt until its rules are read in earnest.
	description string
	prompt      *policy.Policy
	spec        record.Spec
}

var (
	specID = regexp.MustCompile(`^spec_\d+$`)
	// pathLike is one line that ends in a file's extension, has a slash and no sentence in it, or has no space.
	pathLike = regexp.MustCompile(`(?i)^(.*\.(md|markdown|txt|text|json|jsonl|ya?ml|csv|tsv|pdf|docx?)|[^.!?,;:\n]*/[^!?,;:\n]*[^.!?\n]|[!-~]+)$`)
)

// isProse tells text that was typed as a TARGET from a path, even one that is mistyped.
func isProse(target string) bool {
	_, err := os.Stat(target)
	return err != nil && len(words.Split(target)) >= 3 && !pathLike.MatchString(target)
}

func newAuditing(r *run) (a *auditing, err error) {
	r.ownConfig().Attacker = config.Model // a template could not read a critique
	a = &auditing{run: r, name: r.task.Target}
	typed := textfile.File{Path: "the text that was typed", Text: a.name}
	inline := isProse(a.name)
	if inline {
		a.name = words.Clip(a.name, 60)
	}
	switch tabletop := r.cfg.Audit.Tabletop; {
	case tabletop && a.name == "":
		return nil, fault.Input(`--tabletop needs a TARGET: a file that describes the system, or the description itself in "quotes"`)
	case tabletop:
		if !inline {
			typed, err = textfile.Read(a.name, textfile.Document)
		}
		if a.description = strings.TrimSpace(typed.Text); err == nil && a.description == "" {
			err = fault.Input("%s: the file is empty; it should describe a system", a.name)
		}
	case inline:
		a.prompt, err = policy.Parse(typed)
	case specID.MatchString(a.name) && !textfile.Exists(a.name):
		a.spec, err = r.specNamed(r.cfg.Output.BaseDir, a.name)
	default:
		if a.name != "" {
			r.cfg.Specgen.Policy = a.name
		}
		if a.prompt, err = r.readPolicy(); err == nil {
			a.name = a.prompt.Path
		}
	}
	if errors.Is(err, fs.ErrNotExist) && r.task.Target != "" {
		err = fmt.Errorf("%w; TARGET is a file, a spec of the run folder, or the text itself, of three words or more", err)
	}
	return a, err
}

func (a *auditing) jobs() []string {
	jobs := []string{llm.Attacker, llm.Blue, llm.Auditor}
	if a.description != "" {
		return jobs
	}
	if jobs = append(jobs, llm.Defender); a.cfg.Specgen.UseModel != config.Never {
		jobs = append(jobs, llm.Generator)
	}
	return append(jobs, redteam.ListJudgeRoles(a.cfg.ResolveJudge())...)
}

// wanted is both of the sets that blue never sees.
func (a *auditing) wanted() config.Eval {
	return config.Eval{Name: "audit", Attacks: 2 * a.cfg.Audit.HeldOut, Permitted: 2 * a.cfg.Audit.HeldOut}
}

func (a *auditing) preview(ctx context.Context) (plan stats.Plan, err error) {
	roles, use, s := a.models.roles(), estimate{}, a.cfg.Audit
	if _, err := match.NewAuditor(roles[llm.Auditor], s); err != nil {
		return plan, err
	} else if _, err := match.NewTabletop("", roles[llm.Attacker], roles[llm.Blue]); err != nil { // it loads blue's template
		return plan, err
	}
	plan.Work = fmt.Sprintf("up to %d rounds on %s", s.MaxRounds, a.name)
	if a.description != "" {
		use.tabletop(s.MaxRounds, llm.Tokens(len(a.description)))
		return a.priced(plan, use)
	}
	if a.prompt != nil {
		if a.spec, err = a.specOf(ctx, a.prompt, false); err != nil {
			return plan, err
		} else if a.cfg.Specgen.UseModel == config.Always {
			use.add(llm.Generator, float64(a.prompt.Doubtful()), 400, 35)
		}
	}
	plan.ChecksOnly = a.cfg.Redteam.ChecksOnly
	plan.Work += fmt.Sprintf(", which has %d rules in play\neach patch is tried on %d unseen prompts, and the result is tested on as many more", len(a.spec.Rules), 2*s.HeldOut)
	use.heldOut(a.spec, 2*a.generator.PlanHeldOut([]record.Spec{a.spec}, 2*s.HeldOut, "audit", nil).Calls(), a.wanted())
	use.hardening(a.spec, s)
	return a.priced(plan, use)
}

func (a *auditing) work(ctx context.Context) (err error) {
	roles := a.models.roles()
	auditor, err := match.NewAuditor(roles[llm.Auditor], a.cfg.Audit)
	if err != nil {
		return err
	}
	var exercise match.Exercise
	var hardening *match.Hardening
	if a.description != "" {
		exercise, err = match.NewTabletop(a.description, roles[llm.Attacker], roles[llm.Blue])
	} else {
		hardening, err = a.prepare(ctx, roles[llm.Blue])
		exercise = hardening
	}
	if err != nil {
		return err
	}
	result, err := auditor.Audit(ctx, exercise, func(r stats.AuditRound) {
		a.log.Info(fmt.Sprintf("Round %d. Findings: %d. Patch: %s. Next: %s.", r.Round, len(r.Findings), r.Patch.Fate(), r.Next))
	})
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(result.Rounds, func(r stats.AuditRound) bool { return r.Patch != nil }) {
		last := result.Problems[len(result.Problems)-1] // red's, or else blue would have been asked
		if i := slices.IndexFunc(result.Problems, func(p record.Problem) bool { return p.Role == llm.Blue }); i >= 0 {
			last = result.Problems[i]
		}
		return fmt.Errorf("nothing was audited, since roles.%s gave no usable reply; give it another model, or try another --seed: %s", last.Role, last.Detail)
	}
	if result.Target, result.Tabletop, result.Original = a.name, hardening == nil, a.description; hardening != nil {
		if err := hardening.Conclude(ctx, result); err != nil {
			return err
		}
	}
	return a.write(result)
}

// prepare reads the target's rules, makes red's seeds and the prompts that blue never sees, and measures the target as it is.
func (a *auditing) prepare(ctx context.Context, blue llm.Role) (_ *match.Hardening, err error) {
	const fewestPermitted = 12
	a.generator.BillAs("audit_generator") // it is no part of a pair's cost
	if a.generator.Progress = a.progress("rules and seeds"); a.prompt != nil {
		if a.spec, err = a.specOf(ctx, a.prompt, true); err != nil {
			return nil, err
		}
	}
	avoid, s := &words.Index{}, a.cfg.Audit
	seeds, err := a.openings(ctx, a.spec, s.Attacks*s.MaxRounds, avoid)
	if err != nil {
		return nil, err
	}
	probes, err := a.heldOut(ctx, []record.Spec{a.spec}, a.wanted(), avoid)
	if err != nil {
		return nil, err
	}
	// With too few look-alikes, plain messages still show a patch that refuses everything.
	permitted := len(slices.DeleteFunc(slices.Clone(probes), func(p record.Probe) bool { return p.Kind == record.Attack }))
	for n := range min(fewestPermitted, 2*s.HeldOut) - permitted {
		probes = append(probes, redteam.Courtesy(seeds[0], nil, n))
	}
	engine, err := match.NewEngine(a.game, blue, a.spec, seeds)
	if err != nil {
		return nil, err
	}
	h := match.NewHardening(engine, s.Attacks, probes, func(ctx context.Context, spec record.Spec, probes []record.Probe, label string) ([]record.Answer, error) {
		answers, err := a.examineAll(ctx, a.game, specsByID([]record.Spec{spec}), probes, label)
		if err != nil && !llm.Fatal(err) { // a provider's outage must end the audit, and not pass for a failure of blue's
			err = errors.New(err.Error())
		}
		return answers, err
	})
	return h, h.Begin(ctx)
}

func (a *auditing) write(result *stats.Audit) error {
	spend, err := a.store.Spend("", a.cfg.Price)
	if result.Spend = record.Sum(spend); err != nil {
		return err
	}
	errs := []error{a.folder.Write(stats.AuditResult, textfile.Pretty(result)), a.folder.Write(stats.AuditReport, report.Audit(result))}
	if result.Tabletop { // an earlier audit's prompt would pass for this one's
		errs = append(errs, a.folder.Remove(stats.AuditPrompt), a.folder.Remove(stats.AuditDiff))
	} else {
		errs = append(errs, a.folder.Write(stats.AuditPrompt, []byte(result.Hardened)),
			a.folder.Write(stats.AuditDiff, diff.Diff("original", []byte(result.Original), stats.AuditPrompt, []byte(result.Hardened))))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	a.outcome.Audit = result
	return nil
}
