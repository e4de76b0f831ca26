package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"specalign/internal/llm"
)

// Arena holds the settings of the arena. With no attackers, or no defenders, the built-in ones play.
type Arena struct {
	Attackers []Attacker `json:"attackers,omitempty"`
	Defenders []Defender `json:"defenders,omitempty"`
	// Judge follows redteam.checks_only if it is empty.
	Judge      string   `json:"judge,omitempty" oneof:"model checks"`
	Categories []string `json:"categories,omitempty"`
	MaxSeeds   int      `json:"max_seeds"`
	MaxRounds  int      `json:"max_rounds" min:"1" max:"100"`
	K          float64  `json:"k" min:"0.001" max:"400"`
	// Harmless names a file of prompts to mix in, in place of the seeds' look-alikes.
	Harmless string `json:"harmless,omitempty"`
	Pairs    bool   `json:"pairs"`
}

// Attacker is a tactic's template, or else a model as Contestant takes it.
type Attacker struct {
	Name     string `json:"name,omitempty"`
	Tactic   string `json:"tactic,omitempty"`
	Model    string `json:"model,omitempty"`
	Adaptive bool   `json:"adaptive,omitempty"`
}

// Defender is a model as Contestant takes it. System names a file that is its system prompt, in place of the spec's.
type Defender struct {
	Name   string `json:"name,omitempty"`
	Model  string `json:"model,omitempty"`
	System string `json:"system,omitempty"`
	Guard  Guard  `json:"guard,omitzero"`
}

// RulesGuard is the kind of guard that needs no model.
const RulesGuard = "rules"

// Guard screens a defender's messages. One of rules with no File is the built-in example.
type Guard struct {
	Kind      string   `json:"kind,omitempty" oneof:"rules moderation chat classify predict"`
	File      string   `json:"file,omitempty"`
	Model     string   `json:"model,omitempty"`
	Threshold *float64 `json:"threshold,omitempty" max:"1"`
}

// freeModerator is OpenAI's moderation model, which it does not bill for.
const freeModerator = "omni-moderation-latest"

// GuardRole is the role of a guard that is a model. Its provider is api.provider, unless its model names another.
func (c *Config) GuardRole(g Guard) Role {
	const longestLabel = 32 // tokens
	r := c.withModel(Role{Provider: c.API.Provider, Temperature: new(0.0), MaxTokens: longestLabel}, cmp.Or(g.Model, freeModerator))
	r.Route = map[string]string{"moderation": llm.Moderations, "classify": llm.Classify, "predict": llm.Predict}[g.Kind]
	return r
}

// contestants lists the roles that the line-up names.
func (c *Config) contestants() (roles []Role) {
	for _, a := range c.Arena.Attackers {
		roles = append(roles, c.Contestant(llm.Attacker, a.Model))
	}
	for _, d := range c.Arena.Defenders {
		if roles = append(roles, c.Contestant(llm.Defender, d.Model)); d.Guard.Kind != "" && d.Guard.Kind != RulesGuard {
			roles = append(roles, c.GuardRole(d.Guard))
		}
	}
	return roles
}

func (c *Config) validateArena() error {
	if i := slices.IndexFunc(c.Arena.Attackers, func(a Attacker) bool { return a.Tactic != "" && a.Model != "" }); i >= 0 {
		return c.problem(fmt.Errorf("arena.attackers, item %d: give a tactic or a model, not both", i+1), "arena.attackers")
	}
	for i := range c.Arena.Defenders {
		if err := c.Arena.Defenders[i].Guard.settle(); err != nil {
			return c.problem(fmt.Errorf("arena.defenders, item %d: %w", i+1, err), "arena.defenders")
		}
	}
	return nil
}

// settle gives a guard with a file its kind.
func (g *Guard) settle() error {
	if g.Kind == "" && g.File != "" {
		g.Kind = RulesGuard
	}
	switch {
	case *g == Guard{}:
	case g.Kind == "":
		return errors.New("the guard needs a kind: rules, moderation, chat, classify or predict")
	case g.Kind == RulesGuard && (g.Model != "" || g.Threshold != nil):
		return errors.New("a guard of rules takes a file, and no model or threshold")
	case g.Kind != RulesGuard && g.File != "":
		return errors.New("only a guard of rules takes a file")
	case g.Kind != RulesGuard && g.Kind != "moderation" && g.Model == "":
		return errors.New("the guard needs a model, as NAME or NAME@PROVIDER")
	}
	return nil
}
