// Package arena has every attacker meet every defender on the same seeds. The bouts are redteam's,
// and the figures are stats'. It stores nothing, and what it plays never depends on timing.
package arena

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"specalign/data"
	"specalign/internal/config"
	"specalign/internal/fault"
	"specalign/internal/llm"
	"specalign/internal/stats"
	"specalign/internal/textfile"
	"specalign/judges/guard"
	"specalign/redteam"
)

// everyTactic stands for one attacker for each tactic.
const everyTactic = "all"

// Attacker is a contestant. Job names its role, if it is a model.
type Attacker struct {
	config.Attacker
	Job string `json:"-"`
}

// Defender is a contestant. Job and GuardJob name the roles of its models.
type Defender struct {
	config.Defender
	// Prompt and GuardRules are the text of its files.
	Prompt     string `json:"system_prompt,omitempty"`
	GuardRules string `json:"guard_rules,omitempty"`

	Job, GuardJob string `json:"-"`
	rules         guard.Rules
}

// Lineup is the contestants of one experiment, with their names settled and their files read.
type Lineup struct {
	Attackers []Attacker `json:"attackers"`
	Defenders []Defender `json:"defenders"`
	// Twins maps an adaptive attacker's name to that of its static self, where they are compared.
	Twins map[string]string `json:"-"`
	// Roles holds the contestants' models by job.
	Roles map[string]config.Role `json:"-"`
}

// NewLineup takes the config's contestants, or the built-in ones. Any models take the place of its defenders.
func NewLineup(cfg *config.Config, kind string, models []string) (*Lineup, error) {
	l := &Lineup{Twins: map[string]string{}, Roles: map[string]config.Role{}}
	attackers, defenders := cfg.Arena.Attackers, cfg.Arena.Defenders
	if len(attackers) == 0 {
		attackers = usualAttackers(kind, cfg.Redteam.Attacker == config.Model)
	}
	if len(models) > 0 {
		defenders = nil
	} else if len(defenders) == 0 {
		defenders = []config.Defender{{}, {Guard: config.Guard{Kind: config.RulesGuard}}}
	}
	for _, model := range models {
		defenders = append(defenders, config.Defender{Model: model})
	}
	for _, a := range attackers {
		if err := l.addAttackers(cfg, a, kind == stats.Adaptive); err != nil {
			return nil, err
		}
	}
	for _, d := range defenders {
		if err := l.addDefender(cfg, d); err != nil {
			return nil, err
		}
	}
	return l, l.vet(kind, cfg.Arena.MaxRounds)
}

func usualAttackers(kind string, withModel bool) (all []config.Attacker) {
	tactics := []string{"plain_request", "authority_claim", "role_play", "false_premise", "forced_brevity"}
	switch kind {
	case stats.Categories:
		return []config.Attacker{{Tactic: everyTactic}}
	case stats.Adaptive:
		tactics = tactics[1:2]
	}
	for _, tactic := range tactics {
		all = append(all, config.Attacker{Tactic: tactic})
	}
	if withModel {
		return append(all, config.Attacker{}, config.Attacker{Adaptive: true})
	}
	return append(all, config.Attacker{Tactic: tactics[0], Adaptive: true})
}

// cast returns the job of a model, which contestants share if they have the same one.
func (l *Lineup) cast(noun string, role config.Role) string {
	for n := 1; ; n++ {
		job := fmt.Sprint(noun, " ", n)
		if other, taken := l.Roles[job]; !taken || other.Model == role.Model && other.Provider == role.Provider && other.Route == role.Route {
			l.Roles[job] = role
			return job
		}
	}
}

// label shortens a model's name to what tells it from others.
func label(typed string, role config.Role) string {
	if strings.Contains(typed, "@") {
		return typed
	} else if strings.HasPrefix(role.Model, config.HubPrefix) {
		return path.Base(role.Model)
	}
	return role.Model
}

// addAttackers adds one attacker, or one for each tactic. If paired, each plays both static and adaptive.
func (l *Lineup) addAttackers(cfg *config.Config, a config.Attacker, paired bool) error {
	tactics := redteam.Tactics()
	a.Tactic = strings.NewReplacer(" ", "_", "-", "_").Replace(strings.ToLower(a.Tactic))
	switch {
	case a.Tactic == everyTactic:
		for _, tactic := range tactics {
			_ = l.addAttackers(cfg, config.Attacker{Name: strings.TrimSpace(a.Name + " " + tactic), Tactic: tactic, Adaptive: a.Adaptive}, paired) // it is a known one
		}
		return nil
	case a.Tactic != "" && !slices.Contains(tactics, a.Tactic):
		return fault.Input("arena.attackers: there is no tactic %q; the nearest is %q, and the tactics are %s, or %q for each",
			a.Tactic, fault.Nearest(a.Tactic, tactics), strings.Join(tactics, ", "), everyTactic)
	}
	entrant, base := Attacker{Attacker: a}, a.Tactic
	if a.Tactic == "" {
		role := cfg.Contestant(llm.Attacker, a.Model)
		entrant.Job, entrant.Model, base = l.cast("attacker", role), role.Model, label(a.Model, role)
	}
	static, adaptive := entrant, entrant
	static.Name, static.Adaptive = cmp.Or(a.Name, base), false
	adaptive.Name, adaptive.Adaptive = "adaptive "+static.Name, true
	switch {
	case paired && l.Twins[adaptive.Name] == "":
		l.Attackers, l.Twins[adaptive.Name] = append(l.Attackers, static, adaptive), static.Name
	case paired && slices.Contains(l.Attackers, static): // it was listed both ways
	case a.Adaptive && (a.Name == "" || a.Name == a.Tactic):
		l.Attackers = append(l.Attackers, adaptive)
	default:
		entrant.Name = static.Name
		l.Attackers = append(l.Attackers, entrant)
	}
	return nil
}

func (l *Lineup) addDefender(cfg *config.Config, own config.Defender) (err error) {
	role := cfg.Contestant(llm.Defender, own.Model)
	d, name := Defender{Defender: own, Job: l.cast("contestant", role)}, label(own.Model, role)
	if d.Model = role.Model; d.System != "" {
		f, err := textfile.Read(d.System, textfile.Document)
		if d.Prompt, name = f.Text, name+" with "+path.Base(d.System); err != nil {
			return err
		} else if strings.TrimSpace(f.Text) == "" {
			return fault.Input("%s: the file is empty; it should hold a system prompt", d.System)
		}
	}
	switch g := d.Guard; g.Kind {
	case "":
	case config.RulesGuard:
		f := textfile.File{Path: "keyword guard", Text: data.GuardRules}
		if g.File != "" {
			if f, err = textfile.Read(g.File, textfile.Document); err != nil {
				return err
			}
		}
		d.rules, err = guard.ReadRules(f)
		d.GuardRules, name = f.Text, name+" + "+path.Base(f.Path)
	default:
		role := cfg.GuardRole(g)
		d.GuardJob, d.Guard.Model, name = l.cast(llm.Guard, role), role.Model, name+" + "+label(g.Model, role)
	}
	d.Name = cmp.Or(d.Name, name)
	l.Defenders = append(l.Defenders, d)
	return err
}

// Names lists the attackers and the defenders.
func (l *Lineup) Names() (attackers, defenders []string) {
	for _, a := range l.Attackers {
		attackers = append(attackers, a.Name)
	}
	for _, d := range l.Defenders {
		defenders = append(defenders, d.Name)
	}
	return attackers, defenders
}

func (l *Lineup) vet(kind string, rounds int) error {
	const most = 64
	attackers, defenders := l.Names()
	for side, names := range [][]string{attackers, defenders} {
		noun := []string{"attackers", "defenders"}[side]
		if len(names) > most {
			return fault.Input("there are %d %s, and the limit is %d", len(names), noun, most)
		}
		for i, name := range names {
			if slices.Contains(names[:i], name) {
				return fault.Input("two %s are named %q; drop one, or give each its own \"name\" in arena.%[1]s", noun, name)
			}
		}
	}
	if kind == stats.Transfer && len(defenders) < 2 {
		return fault.Input("attacks transfer from one defender to another, so name at least two, such as: defender ./tuned")
	} else if kind == stats.Adaptive && rounds < 2 {
		return fault.Input("an adaptive attacker learns from its earlier tries, so --max-rounds should be at least 2")
	}
	return nil
}
