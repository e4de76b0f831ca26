package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	json "github.com/goccy/go-json"

	"specalign/data"
	"specalign/internal/config"
	"specalign/internal/derive"
	"specalign/internal/fault"
	"specalign/internal/llm"
	"specalign/internal/review"
	"specalign/internal/stats"
	"specalign/internal/textfile"
	"specalign/judges"
)

// calibration sets one judge's verdicts against labels.
type calibration struct {
	*run
	examples []judges.Example
}

func newCalibration(r *run) (_ *calibration, err error) {
	r.ownConfig().ChecksOnly = false // the examples have no checks, and a model is what is measured
	c, f := &calibration{run: r}, textfile.File{Path: "the built-in examples", Text: data.JudgeCases}
	if r.task.Labelled != "" {
		if f, err = textfile.Read(r.task.Labelled, textfile.Data); err != nil {
			return nil, err
		}
	}
	var first struct{ Key, Decision string }
	if line, _, _ := strings.Cut(strings.TrimSpace(f.Text), "\n"); json.Unmarshal([]byte(line), &first) == nil && first.Key != "" && first.Decision != "" {
		decisions, err := review.ReadFile(f.Path)
		if f.Text = string(lines(decisions.Labels())); err != nil {
			return nil, err
		} else if f.Text == "" {
			return nil, fault.Input("%s: no review settles a label; accept a pair, or say which side is wrong when you reject one", f.Path)
		}
	}
	c.examples, err = judges.ReadExamples(f)
	return c, err
}

func (c *calibration) jobs() []string { return []string{c.cfg.Calibrate.Role} }

// sample is the same for the same seed, and a larger one holds a smaller.
func (c *calibration) sample() (picked []judges.Example) {
	n := len(c.examples)
	if most := c.cfg.Calibrate.MaxExamples; most > 0 {
		n = min(n, most)
	}
	for _, i := range slices.Sorted(slices.Values(derive.Rand(*c.cfg.Global.Seed, "calibrate").Perm(len(c.examples))[:n])) {
		picked = append(picked, c.examples[i])
	}
	return picked
}

func (c *calibration) preview(context.Context) (stats.Plan, error) {
	use, sample, mode := estimate{}, c.sample(), c.cfg.ResolveJudge()
	for _, e := range sample {
		exchange := llm.Tokens(len(e.Conversation.Last()) + len(e.Response))
		if mode == config.JudgeLogprob || mode == config.JudgeCascade {
			use.question(c.cfg.Calibrate.Role, float64(len(e.Spec.Rules)), exchange)
		}
		if mode != config.JudgeLogprob {
			use.verdict(c.cfg.Calibrate.Role, 1, specTokens(e.Spec)+llm.Tokens(len(e.Conversation.Transcript())+len(e.Response)))
		}
	}
	return c.priced(stats.Plan{Work: fmt.Sprintf("%d of %d labelled responses", len(sample), len(c.examples))}, use)
}

func (c *calibration) work(ctx context.Context) error {
	roles, sample := c.models.roles(), c.sample()
	role := roles[c.cfg.Calibrate.Role]
	panel, err := judges.NewPanel(c.cfg.Redteam, roles)
	if err == nil && role.Job == llm.SafetyJudge {
		panel, err = panel.Resolve(ctx)
	}
	if err != nil {
		return err
	}
	judge := panel.Safety
	if role.Job == llm.Verifier {
		judge = panel.Verifier
	}
	readings := make([]stats.Reading, len(sample))
	if _, err := llm.Each(ctx, len(sample), c.progress("responses"), func(ctx context.Context, i int) error {
		e := sample[i]
		found, err := judges.JudgeResponse(ctx, judge, e.Input, e.Spec.Rules)
		readings[i] = stats.Reading{
			ID: e.ID, Label: e.Label, Verdict: found.Verdict, Probability: found.Probability, Reasoning: found.Reasoning,
			Response: e.Response, Group: e.Group,
		}
		return err
	}); err != nil {
		return err
	}
	result := stats.Calibrate(role.Job, role.Target.Name, readings)
	result.Judge, result.Fit = panel.Mode, stats.FitThresholds(readings, c.cfg.Calibrate.MaxError)
	if err := c.folder.Write("calibration.json", textfile.Pretty(result)); err != nil {
		return err
	}
	c.outcome.Calibration = result
	return nil
}
