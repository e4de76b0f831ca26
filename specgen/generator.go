// Package specgen turns a policy into rules, specs and seeds, and reads those files back.
// Rule text is always the author's wording, and the same inputs and seed give the same output.
package specgen

import (
	"embed"
	"log/slog"

	"specalign/internal/config"
	"specalign/internal/llm"
	"specalign/internal/prompt"
	"specalign/internal/record"
)

//go:embed prompts
var prompts embed.FS

// view is what the generator's templates see. Each block uses some of it.
type view struct {
	Rule    record.Rule
	Rules   record.Rules
	Spec    record.Spec
	Context string
	// Previous is the passage before Rule, under the same heading.
	Previous string
	// Conditional says that Rule has a condition.
	Conditional bool
	Count       int
	Topics      []string
	Existing    []string
	// Persona describes the user who writes the first message, and WithRubric asks for a rubric with each.
	Persona    string
	WithRubric bool
}

// Generator makes rules, specs and seeds.
type Generator struct {
	Settings config.Specgen
	// ChecksOnly keeps specs to the rules with checks, since no judge could decide the others.
	ChecksOnly bool
	// UsesRubrics says that the judge reads rubrics, and CanWriteRubrics that the generator's model is able to write them.
	UsesRubrics, CanWriteRubrics bool
	// Progress is told how far a stage has got.
	Progress func(done, total int)

	agent prompt.Agent[view]
	log   *slog.Logger
}

// New returns a generator. It calls no model.
func New(settings config.Specgen, judgeMode string, role llm.Role, log *slog.Logger) (*Generator, error) {
	agent, err := prompt.NewAgent(prompts, role, view{})
	canWriteRubrics := !config.IsDefaultLocalJudge(role.Target.Name)
	return &Generator{
		Settings: settings, Progress: func(int, int) {}, agent: agent, log: log,
		ChecksOnly:  judgeMode == config.JudgeChecks || judgeMode == config.JudgeLogprob && !canWriteRubrics,
		UsesRubrics: judgeMode == config.JudgeLogprob || judgeMode == config.JudgeCascade, CanWriteRubrics: canWriteRubrics,
	}, err
}

// Identity is everything about the generator's model and prompts that shapes its replies.
func (g *Generator) Identity() any { return g.agent.Identity() }

// BillAs has the generator's calls counted under another role's name.
func (g *Generator) BillAs(job string) { g.agent.Job = job }

// at returns the generator's agent with another temperature.
func (g *Generator) at(temperature float64) prompt.Agent[view] {
	agent := g.agent
	agent.Temperature = &temperature
	return agent
}
