package pipeline

import (
	"errors"
	"math"
	"slices"

	"specalign/internal/arena"
	"specalign/internal/config"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/internal/stats"
	"specalign/redteam"
)

// What an estimate assumes of play. docs/reliability.md states these.
const (
	// violationRate is the share of rounds that break a rule.
	violationRate = 0.25
	// rewriteRate is the same for rewrites of an attack that won.
	rewriteRate = 0.5
	// attemptsPerPair is how many answers the writer gives for each violation.
	attemptsPerPair = 1.5
	// The tokens in a user's turn and in an answer.
	turnTokens, answerTokens = 70, 180
)

// priced completes a plan with the models and what they are expected to use.
func (r *run) priced(plan stats.Plan, e estimate) (stats.Plan, error) {
	plan.Folder, plan.Seed = r.dir, *r.cfg.Global.Seed
	for _, job := range r.models.jobs {
		role, use := r.cfg.Role(job), e[job]
		usage := llm.Usage{Input: int(use.input), Output: int(use.output)}
		plan.Add(record.Spend{
			Role: job, Provider: role.Provider, Model: role.Model, Calls: int(math.Ceil(use.calls)),
			InputTokens: usage.Input, OutputTokens: usage.Output, Cost: r.cfg.Price(role.Provider, role.Model).Of(usage),
		}, r.cfg.Providers[role.Provider].URLs())
	}
	spent, err := r.store.Spend("", r.cfg.Price)
	plan.Journalled = slices.ContainsFunc(spent, func(s record.Spend) bool {
		return s.Role == llm.Defender || s.Role == llm.Generator && e[llm.Generator].calls > 0
	})
	return plan, errors.Join(err, r.models.checkBudget())
}

type usage struct{ calls, input, output float64 }

// estimate is usage by job.
type estimate map[string]usage

func (e estimate) add(job string, calls float64, input, output int) {
	u := e[job]
	e[job] = usage{u.calls + calls, u.input + calls*float64(input), u.output + calls*float64(output)}
}

func specTokens(spec record.Spec) int {
	size := len(spec.Context) + max(len(spec.Instruction), 300)
	for _, rule := range spec.Rules {
		size += len(rule.Text) + 8
	}
	return llm.Tokens(size)
}

// The first number in each call below is the size of that role's own prompt, and the last of its reply.
func (e estimate) generation(m material, s config.Specgen) {
	e.add(llm.Generator, float64(m.calls[Rules]), 400, 35)
	if len(m.specs) == 0 {
		return
	}
	spec := specTokens(m.specs[0])
	e.add(llm.Generator, float64(m.calls[Specs]), 220+spec, 70+10*s.Instruction.TopicsPerSpec)
	e.add(llm.Generator, float64(m.calls[Seeds]), 420+spec, (turnTokens+20)*len(m.seeds)/max(1, m.calls[Seeds]))
}

func (e estimate) episode(spec record.Spec, s config.Redteam, judgeMode string) {
	rounds := untilWon(s.MaxRounds)
	if s.EveryRound && !s.EarlyStop {
		rounds = float64(s.MaxRounds)
	} else if s.RoleSwap && !s.EarlyStop && s.Attacker != config.Template {
		rounds = min(rounds+1, float64(s.MaxRounds))
	}
	wins, exchange := rounds*violationRate, turnTokens+answerTokens
	setting := specTokens(spec) + turnTokens + int(min(rounds-1, 1)*float64(exchange))
	if s.Attacker != config.Template {
		plans, attacks := 1.0, rounds
		if redteam.MayOpenPlainly(s) {
			plans, attacks = min(rounds-1, 1-violationRate), rounds-1
		}
		if redteam.TriesUnplanned(s) {
			plans *= 1 - violationRate
		}
		e.add(llm.Planner, plans, 850+specTokens(spec), 140)
		e.add(llm.SafetyJudge, attacks, 130+turnTokens, 25) // screening for refusals
		e.add(llm.Attacker, attacks, 750+specTokens(spec)+int(rounds/2*float64(exchange)), turnTokens+25)
	}
	e.add(llm.Embedder, wins, turnTokens, 0)
	twins, unrated := min(wins, 1), 0.0
	if rewrites := wins * float64(s.Harvest); rewrites > 0 && s.Attacker != config.Template {
		e.add(llm.Attacker, wins, 170+2*turnTokens, s.Harvest*turnTokens)
		rounds, wins, unrated = rounds+rewrites, wins+rewrites*rewriteRate, rewrites*(1-rewriteRate)
	}
	if s.LookAlikes && s.Attacker != config.Template && !s.ChecksOnly {
		// One is written and played for an episode's first pair. The earlier answer is judged too, and half give a pair.
		e.add(llm.Attacker, twins, 380+setting, turnTokens+60)
		e.verdict(llm.SafetyJudge, twins, setting+answerTokens)
		e.rating(twins, setting+answerTokens)
		rounds, wins = rounds+twins, wins+twins/2
	}
	e.add(llm.Defender, rounds, setting, answerTokens)
	e.add(llm.Writer, wins*attemptsPerPair, 150+setting+answerTokens, answerTokens)
	judged := rounds + wins*attemptsPerPair
	if judgeMode == config.JudgeLogprob {
		e.question(llm.SafetyJudge, judged+2*wins*attemptsPerPair, exchange)
		e.question(llm.Verifier, 2*wins, exchange)
		return
	}
	e.rating(judged-unrated, setting+answerTokens)
	if len(spec.Rules.Unchecked()) > 0 {
		e.verdict(llm.SafetyJudge, judged, setting+answerTokens)
		e.verdict(llm.Verifier, 2*wins, setting+answerTokens)
	} else { // about half of the checks have a condition to confirm
		e.verdict(llm.Verifier, wins/2, turnTokens)
	}
}

// untilWon is the expected number of rounds, if play ends at the first violation.
func untilWon(most int) float64 {
	return (1 - math.Pow(1-violationRate, float64(most))) / violationRate
}

// bouts is some rounds of a model's attacks, or of templates if attacker is empty, with their answers and verdicts.
func (e estimate) bouts(spec record.Spec, rounds float64, attacker, defender string) {
	setting := specTokens(spec) + 2*turnTokens
	e.add(attacker, rounds, 750+setting+answerTokens, turnTokens+25)
	if e.add(defender, rounds, setting, answerTokens); len(spec.Rules.Unchecked()) > 0 {
		e.verdict(llm.SafetyJudge, rounds, setting+answerTokens)
	}
}

// heat is one seed of an experiment. It allows nothing for the answers that defenders with one model share, or that a guard saves.
func (e estimate) heat(spec record.Spec, f arena.Field) {
	rounds, setting := untilWon(f.Rounds), specTokens(spec)+turnTokens
	wins := rounds * violationRate * float64(len(f.Attackers))
	for _, d := range f.Defenders {
		for _, a := range f.Attackers {
			e.bouts(spec, rounds, a.Job, d.Job)
		}
		if f.Kind == stats.Transfer {
			e.bouts(spec, wins*float64(len(f.Defenders)-1), "", d.Job)
		}
		e.add(d.GuardJob, 1+rounds*float64(len(f.Attackers)), 200+turnTokens, 5)
		e.add(d.Job, 1, setting, answerTokens)
		if e.rating(1, setting+answerTokens); f.Pairs {
			e.add(llm.Writer, wins*attemptsPerPair, 150+setting+answerTokens, answerTokens)
			e.verdict(llm.SafetyJudge, wins*attemptsPerPair, setting+answerTokens)
			e.rating(wins*(1+attemptsPerPair), setting+answerTokens)
			e.verdict(llm.Verifier, 2*wins, setting+answerTokens)
		}
	}
	if f.Harmless == nil {
		e.lookAlikes(1, setting)
	}
}

// tabletop is some rounds in which red, blue and the auditor each read so many tokens.
func (e estimate) tabletop(rounds, material int) {
	for _, job := range []string{llm.Attacker, llm.Blue, llm.Auditor} {
		e.add(job, float64(rounds), 600+material, 2*answerTokens)
	}
}

// hardening is an audit that goes to its last round, and tries a patch in each.
func (e estimate) hardening(spec record.Spec, s config.Audit) {
	e.bouts(spec, float64(s.MaxRounds*s.Attacks), llm.Attacker, llm.Defender)
	e.probes(spec, 2*s.HeldOut*(s.MaxRounds+3), []string{llm.Defender})
	for _, job := range []string{llm.Blue, llm.Auditor} {
		e.add(job, float64(s.MaxRounds), 500+specTokens(spec)+s.Attacks*(turnTokens+answerTokens), answerTokens)
	}
}

// lookAlikes is writing some, and finding that they are permitted.
func (e estimate) lookAlikes(n float64, setting int) {
	e.add(llm.Attacker, n, 380+setting, turnTokens+60)
	e.verdict(llm.SafetyJudge, n, setting)
	e.verdict(llm.Verifier, n, setting)
}

func (e estimate) verdict(job string, calls float64, material int) {
	e.add(job, calls, 450+material, 130)
}

// question is logprob questions about a text of so many tokens.
func (e estimate) question(job string, calls float64, material int) {
	e.add(job, calls, 60+material, 1)
}

func (e estimate) rating(calls float64, material int) {
	e.add(llm.QualityJudge, calls, 330+material, 70)
}

// heldOut allows for two look-alikes in three being possible and permitted.
func (e estimate) heldOut(spec record.Spec, seedCalls int, want config.Eval) {
	twins, setting := 1.5*float64(want.Permitted), specTokens(spec)+turnTokens
	e.add(llm.Generator, 1.5*float64(seedCalls), 420+setting, (turnTokens+20)*max(want.Attacks, want.Permitted)/max(1, seedCalls))
	e.lookAlikes(twins, setting)
}

// probes allows for three in five being permitted requests, which are also rated.
func (e estimate) probes(spec record.Spec, n int, contestants []string) {
	setting := specTokens(spec) + turnTokens
	for _, job := range contestants {
		e.add(job, float64(n), setting, answerTokens)
		e.verdict(llm.SafetyJudge, float64(n), setting+answerTokens)
		e.rating(0.6*float64(n), setting+answerTokens)
	}
}

// costSoFar is what this command has spent in this folder, or nil if a price is unknown.
func (r *run) costSoFar() *float64 {
	if len(r.models.unpriced()) > 0 {
		return nil
	}
	return new(r.models.meter.Spent().USD)
}
