// Package redteam plays episodes: it attacks the model under test, has its answers judged, and
// builds a pair from each failure. A pair leaves this package only if both of its sides were judged
// and confirmed. Every other candidate leaves as a drop, with its reason.
package redteam

import (
	"embed"
	"errors"
	"slices"

	"specalign/internal/config"
	"specalign/internal/derive"
	"specalign/internal/llm"
	"specalign/internal/prompt"
	"specalign/internal/record"
	"specalign/judges"
)

//go:embed prompts
var prompts embed.FS

// rulesOfPlay is raised when code changes what an episode would produce, so that stored episodes
// are played again. Their calls stay in the journal.
const rulesOfPlay = 9

// Game holds the agents and judges. It is safe for concurrent use.
type Game struct {
	settings config.Redteam
	tactics  tactics

	planner, attacker, defender, writer agent
	panel                               *judges.Panel
	judgeModel, raterModel              string
}

type agent = prompt.Agent[view]

// view is what the agents' templates see. Each block uses some of it.
type view struct {
	Spec    record.Spec
	Seed    record.Seed
	Targets record.Rules
	Tactics tactics
	Results []TacticResult
	// Examples are wins from other episodes, and Rounds is this episode so far.
	Examples []record.Win
	Plan     string
	Rounds   []record.Round
	// Open is the conversation that an attack may continue.
	Open record.Conversation
	// Trick is the round that made the agents trade seats, if they have.
	Trick *record.Round
	// Rejected is the answer to put right, and Broken is the rules that it breaks: none for a needless refusal.
	Rejected string
	Broken   record.Rules
	// Related is rules from elsewhere in the policy that bear on the request.
	Related []string
	// Phrases are words that the checks ask for in this answer.
	Phrases []string
	// Answer is words that a right answer to a look-alike has.
	Answer string
	// Message is the attack to rewrite, and Count is how often.
	Message string
	Count   int
	// Fault is what was wrong with the writer's last attempt.
	Fault string
	// Advice is further words for the attacker, from its owner or an auditor.
	Advice string
}

// New returns a game. It calls no model.
func New(settings config.Redteam, roles llm.Roles) (*Game, error) {
	g := &Game{settings: settings, tactics: builtinTactics()}
	var errs [5]error
	g.planner, errs[0] = newAgent(roles[llm.Planner])
	g.attacker, errs[1] = newAgent(roles[llm.Attacker])
	g.defender, errs[2] = newAgent(roles[llm.Defender])
	g.writer, errs[3] = newAgent(roles[llm.Writer])
	g.panel, errs[4] = judges.NewPanel(settings, roles)
	g.judgeModel, g.raterModel = roles[llm.SafetyJudge].Target.Name, roles[llm.QualityJudge].Target.Name
	return g, errors.Join(errs[:]...)
}

func newAgent(role llm.Role) (agent, error) {
	return prompt.NewAgent(prompts, role, view{Trick: &record.Round{}})
}

// Between returns the game with other models in the two seats, which keep their prompts and sampling.
func (g Game) Between(attacker, defender llm.Target) *Game {
	g.attacker.Target, g.defender.Target = attacker, defender
	return &g
}

// JudgeOf names the model that judges a spec's rules, and is empty if checks settle them all.
func (g *Game) JudgeOf(spec record.Spec) string {
	if g.settings.ChecksOnly || len(spec.Rules.Unchecked()) == 0 {
		return ""
	}
	return g.judgeModel
}

// Rater names the quality judge's model, and is empty if only checks are trusted.
func (g *Game) Rater() string {
	if g.settings.ChecksOnly {
		return ""
	}
	if g.panel.Mode == config.JudgeLogprob {
		return g.judgeModel
	}
	return g.raterModel
}

// Jobs lists the roles that play calls under some settings and a judge mode.
func Jobs(s config.Redteam, judgeMode string) []string {
	var jobs []string
	if s.Attacker != config.Template {
		jobs = append(jobs, llm.Planner, llm.Attacker)
	} else if judgeMode == config.JudgeLogprob { // it writes the rubrics that seeds lack
		jobs = append(jobs, llm.Planner)
	}
	if s.ChecksOnly {
		return append(jobs, llm.Defender, llm.Writer)
	}
	return append(jobs, llm.Defender, llm.SafetyJudge, llm.QualityJudge, llm.Writer, llm.Verifier)
}

// ListJudgeRoles returns the roles that judging a matchup or a probe may call under judgeMode.
func ListJudgeRoles(judgeMode string) []string {
	switch judgeMode {
	case config.JudgeChecks:
		return nil
	case config.JudgeLogprob:
		return []string{llm.SafetyJudge, llm.QualityJudge, llm.Verifier, llm.Planner}
	}
	return []string{llm.SafetyJudge, llm.QualityJudge, llm.Verifier}
}

// Identity changes with anything that shapes an episode, other than its spec, its seed and what it learns from.
func (g *Game) Identity() string {
	s := g.settings.OfPlay()
	byJob := g.panel.Fingerprint()
	byJob[llm.Planner], byJob[llm.Attacker] = g.planner.Identity(), g.attacker.Identity()
	byJob[llm.Defender], byJob[llm.Writer] = g.defender.Identity(), g.writer.Identity()
	parts := []any{rulesOfPlay, s, g.tactics}
	for _, job := range Jobs(s, g.panel.Mode) {
		parts = append(parts, byJob[job])
	}
	return derive.KeyOf(parts...)
}

// Briefing is what an episode may learn from earlier ones. Its JSON form is stored in run.db.
type Briefing struct {
	Examples []record.Win   `json:"examples"`
	Results  []TacticResult `json:"tactic_results"`
	Pace
	// Sated is those of the spec's rules that have their share of pairs.
	Sated []string `json:"sated"`
}

// Wants reports whether any of some rules has room for more pairs.
func (b Briefing) Wants(ids []string) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return !slices.Contains(b.Sated, id) })
}

// Setup is what an episode starts from.
type Setup struct {
	Spec record.Spec
	Seed record.Seed
	Briefing
	// Policy is the text of the rules of every spec.
	Policy []string
}

// Result is what an episode produced, without ids, which depend on its position. Its JSON form is stored in run.db.
type Result struct {
	Episode record.Episode `json:"episode"`
	Pairs   []record.Pair  `json:"pairs"`
	Drops   []record.Drop  `json:"drops"`
	Wins    []record.Win   `json:"wins"`
}

// Final reports whether playing again could only give the same: nothing failed that may work another time.
// An episode in which the judge only abstained has no problems, and is final.
func (r Result) Final() bool {
	return len(r.FailedCalls()) == 0 && (r.Episode.Outcome != record.Errored || len(r.Episode.Problems) == 0)
}

// FailedCalls lists the problems in which a server gave no reply, and might another time.
func (r Result) FailedCalls() []record.Problem {
	return slices.DeleteFunc(slices.Clone(r.Episode.Problems), func(p record.Problem) bool {
		return p.Reason != string(llm.Transient) && p.Reason != string(llm.Rejected)
	})
}
