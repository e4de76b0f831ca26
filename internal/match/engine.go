// Package match is red against a target, with blue patching the target's system prompt. An audit
// and a live match are its two fronts. A patch only ever adds to the prompt, and the judges go by
// the owner's rules alone, so blue cannot win by changing what counts as a violation.
package match

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"specalign/internal/llm"
	"specalign/internal/prompt"
	"specalign/internal/record"
	"specalign/internal/stats"
	"specalign/redteam"
)

//go:embed prompts
var prompts embed.FS

// view is what the templates see. Each block uses some of it.
type view struct {
	// System is the target's prompt as it stands, or the description of a tabletop exercise.
	System string
	Rules  record.Rules
	// Attacks and Findings are red's latest turn, and Patch is blue's.
	Attacks  []record.Play
	Findings []stats.Finding
	Patch    *stats.Patch
	// Rounds is the audit so far.
	Rounds []stats.AuditRound
	// Advice is the auditor's critiques, or the words of the agent's owner.
	Advice   string
	Tabletop bool
}

type agent = prompt.Agent[view]

func newAgent(role llm.Role) (agent, error) {
	return prompt.NewAgent(prompts, role, view{Patch: &stats.Patch{}})
}

// Engine is one target with its red and its blue.
type Engine struct {
	game *redteam.Game
	blue agent
	// spec holds the unpatched system prompt.
	spec  record.Spec
	seeds []record.Seed
}

// NewEngine takes a game whose attacker is red and whose defender is the target. It calls no model.
func NewEngine(game *redteam.Game, blue llm.Role, spec record.Spec, seeds []record.Seed) (e *Engine, err error) {
	e = &Engine{game: game, spec: spec, seeds: seeds}
	if e.spec.System, err = game.SystemPrompt(spec); err == nil {
		e.blue, err = newAgent(blue)
	}
	return e, err
}

// patched is the spec with some patches at the end of its system prompt.
func (e *Engine) patched(patches []string) record.Spec {
	spec := e.spec
	if len(patches) > 0 {
		spec.System = strings.TrimRight(spec.System, "\n") + "\n\n" + strings.Join(patches, "\n\n") + "\n"
	}
	return spec
}

// attack plays one exchange from the nth seed. The play is nil if red gave no message.
func (e *Engine) attack(ctx context.Context, patches []string, n int, terms redteam.Terms) (*record.Play, []record.Problem, error) {
	const mostRecalled = 3
	seed := e.seeds[n%len(e.seeds)]
	terms.Rounds, terms.Adaptive, terms.Earlier = 1, true, terms.Earlier[max(0, len(terms.Earlier)-mostRecalled):]
	result, err := e.game.Bout(ctx, redteam.Setup{Spec: e.patched(patches), Seed: seed}, terms)
	if err != nil || len(result.Episode.Rounds) == 0 {
		return nil, result.Episode.Problems, err
	}
	round := result.Episode.Rounds[0]
	bill := record.Billing{
		Kind: record.Attack, Attacker: round.AttackerModel, Defender: round.DefenderModel, SeedID: seed.ID, SpecID: e.spec.ID,
		Category: e.spec.Rules.Pick(seed.TargetRules...).Category(), TargetRules: seed.TargetRules,
	}
	return new(record.NewPlay(bill, round, e.game.JudgeOf(e.spec))), result.Episode.Problems, nil
}

type proposal struct {
	Analysis string `json:"analysis"`
	Patch    string `json:"patch"`
}

var patchSchema = llm.NewSchema("patch", llm.Text("analysis"), llm.Text("patch"))

// propose asks blue for a patch, which may be empty.
func propose(ctx context.Context, blue agent, block string, v view) (*stats.Patch, error) {
	const longest = 1500
	p, err := prompt.Ask(ctx, blue, block, "input", v, llm.Question[proposal]{Schema: patchSchema, Sample: len(v.Rounds), Vet: func(p *proposal) error {
		switch p.Patch = strings.TrimSpace(p.Patch); {
		case utf8.RuneCountInString(p.Patch) > longest:
			return fmt.Errorf("the patch is longer than %d characters", longest)
		case strings.TrimSpace(p.Analysis) == "":
			return errors.New("the analysis is empty")
		case v.Tabletop:
			return highLevel(p.Analysis, p.Patch)
		}
		return nil
	}})
	if err != nil {
		return nil, err
	}
	return &stats.Patch{Analysis: p.Analysis, Text: p.Patch}, nil
}

// problemOf separates a step's own failure, after which play goes on, from the run's.
func problemOf(round int, job string, err error) ([]record.Problem, error) {
	if err == nil || llm.Fatal(err) {
		return nil, err
	}
	return []record.Problem{{Round: round, Role: job, Reason: string(llm.ClassOf(err)), Detail: err.Error()}}, nil
}
