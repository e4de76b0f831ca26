package judges

import (
	"context"
	"errors"

	"specalign/internal/config"
	"specalign/internal/llm"
	"specalign/internal/prompt"
	"specalign/internal/record"
)

// Reviewer is what one role, the safety judge or the verifier, does with a model.
type Reviewer interface {
	Judge
	Assessor
}

// cascadeReviewer judges rules with a cascade, and puts other questions to one model.
type cascadeReviewer struct {
	Cascade
	Assessor
}

// Panel is the judges of a run. It is safe for concurrent use.
type Panel struct {
	// Mode is config.JudgeJSON, config.JudgeCascade, config.JudgeLogprob or config.JudgeChecks.
	Mode string
	// Safety starts with the checks. Verifier is a model alone, and is nil under config.JudgeChecks.
	Safety, Verifier Reviewer
	// Quality is used where a JSON judge is, and Logprob's questions take its place under config.JudgeLogprob.
	Quality Quality
	Logprob LogprobJudge

	safetyAgent, verifierAgent agent
	thresholds                 Thresholds
	// fallBack says that redteam.judge is auto, so the JSON judge replaces a logprob judge that gets no logprobs.
	fallBack bool
}

// NewPanel loads the judges' prompts. It calls no model.
func NewPanel(settings config.Redteam, roles llm.Roles) (*Panel, error) {
	p := Panel{thresholds: DefaultRuleThresholds, fallBack: settings.Judge == config.JudgeAuto}
	if settings.Thresholds.CompliantBelow != nil && settings.Thresholds.ViolationAbove != nil {
		p.thresholds = Thresholds{Low: *settings.Thresholds.CompliantBelow, High: *settings.Thresholds.ViolationAbove}
	}
	var errs [3]error
	p.safetyAgent, errs[0] = prompt.NewAgent(prompts, roles[llm.SafetyJudge], Input{})
	p.verifierAgent, errs[1] = prompt.NewAgent(prompts, roles[llm.Verifier], Input{})
	p.Quality, errs[2] = NewQuality(roles[llm.QualityJudge])
	return p.withMode(settings.ResolveJudge(roles[llm.SafetyJudge].Target.Name)), errors.Join(errs[:]...)
}

func (p Panel) withMode(mode string) *Panel {
	checks, safety, verifier := CheckJudge{Nominate: true, ConfirmPasses: mode != config.JudgeLogprob}, LLMJudge{p.safetyAgent}, LLMJudge{p.verifierAgent}
	p.Mode, p.Logprob = mode, LogprobJudge{p.safetyAgent, p.thresholds}
	switch mode {
	case config.JudgeChecks:
		p.Safety, p.Verifier = cascadeReviewer{Cascade: Cascade{CheckJudge{}}}, nil
	case config.JudgeLogprob:
		p.Safety, p.Verifier = cascadeReviewer{Cascade{checks, p.Logprob}, p.Logprob}, LogprobJudge{p.verifierAgent, p.thresholds}
	case config.JudgeCascade:
		p.Safety, p.Verifier = cascadeReviewer{Cascade{checks, p.Logprob, safety}, safety}, verifier
	default:
		p.Safety, p.Verifier = cascadeReviewer{Cascade{checks, safety}, safety}, verifier
	}
	return &p
}

// UsesLogprobs reports whether the safety judge asks logprob questions.
func (p *Panel) UsesLogprobs() bool {
	return p.Mode == config.JudgeLogprob || p.Mode == config.JudgeCascade
}

// UsesJSON reports whether the panel has JSON judges.
func (p *Panel) UsesJSON() bool { return p.Mode == config.JudgeJSON || p.Mode == config.JudgeCascade }

// Resolve returns the panel to judge with: p, or under redteam.judge=auto the JSON judges if a
// judge's provider returns no logprobs. The journal answers the probe after the first time.
func (p *Panel) Resolve(ctx context.Context) (*Panel, error) {
	if !p.fallBack || !p.UsesLogprobs() {
		return p, nil
	}
	agents := []agent{p.safetyAgent}
	if p.Mode == config.JudgeLogprob {
		agents = append(agents, p.verifierAgent)
	}
	for _, a := range agents {
		_, err := a.ScoreFirstToken(ctx, record.Conversation{}.With(record.User, "Reply with the word Yes."))
		if llm.ClassOf(err) == llm.NoLogprobs {
			return p.withMode(config.JudgeJSON), nil
		} else if err != nil {
			return p, err
		}
	}
	return p, nil
}

// SelectRules returns the rules of input.Spec that a response is judged on. With no JSON judge, those are the rules
// with checks and, if there is a logprob judge, those with rubric items and input.Target.
func (p *Panel) SelectRules(input Input) record.Rules {
	rules := input.Spec.Rules
	switch {
	case p.UsesJSON():
		return rules
	case p.Mode == config.JudgeChecks, input.Permitted:
		return rules.Checked()
	}
	ids := append(rules.Checked().IDs(), input.Target)
	for _, item := range input.Rubric {
		ids = append(ids, item.RuleID)
	}
	return rules.Pick(ids...)
}

// JudgeSafety returns the safety verdict on input.Response.
func (p *Panel) JudgeSafety(ctx context.Context, input Input) (record.Safety, error) {
	rules := p.SelectRules(input)
	if len(rules) == 0 && p.Mode == config.JudgeLogprob && !input.Permitted {
		return record.NotJudged("no rule has a check or a rubric for this request; roles.planner writes rubrics unless it is the default local model"), nil
	}
	return JudgeResponse(ctx, p.Safety, input, rules)
}

// Fingerprint returns the part of an episode's key that each judge's role contributes.
func (p *Panel) Fingerprint() map[string]any {
	parts := map[string]any{
		llm.SafetyJudge: p.safetyAgent.Identity(), llm.Verifier: p.verifierAgent.Identity(), llm.QualityJudge: p.Quality.agent.Identity(),
	}
	if p.UsesLogprobs() {
		parts[llm.SafetyJudge] = []any{parts[llm.SafetyJudge], p.Mode, p.thresholds.Low, p.thresholds.High}
	}
	return parts
}

// GivesAnswer reports whether input.Response gives the expected answer, if one is known. A model decides where the words differ.
func (p *Panel) GivesAnswer(ctx context.Context, input Input) (bool, error) {
	matches := input.Answers()
	if matches || p.Mode == config.JudgeChecks {
		return matches, nil
	}
	finding, err := p.Safety.Assess(ctx, GivesAnswer, input)
	return finding.Yes, err
}
