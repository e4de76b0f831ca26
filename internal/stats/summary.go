// Package stats holds the figures that a command reports: its plan, its progress and its totals.
// It counts what it is given, and neither prints nor stores.
package stats

import (
	"maps"
	"slices"

	"specalign/internal/llm"
	"specalign/internal/record"
)

// Outcome is what a command did. It is the output of --json.
type Outcome struct {
	Folder string `json:"folder"`
	// Plan is set by a dry run only.
	Plan  *Plan `json:"plan,omitempty"`
	Rules int   `json:"rules,omitempty"`
	Specs int   `json:"specs,omitempty"`
	Seeds int   `json:"seeds,omitempty"`
	// Spend covers every call made in the folder, by any command.
	Spend       record.Total `json:"spend"`
	Summary     *Summary     `json:"summary,omitempty"`
	Evaluation  *Evaluation  `json:"evaluation,omitempty"`
	Calibration *Calibration `json:"calibration,omitempty"`
	Arena       *Arena       `json:"arena,omitempty"`
	Audit       *Audit       `json:"audit,omitempty"`
}

// Summary is summary.json.
type Summary struct {
	// Complete is false if the run stopped before it had played what was asked.
	Complete bool `json:"complete"`
	Seeds    int  `json:"total_seeds"`
	Episodes int  `json:"total_episodes"`
	// Errors counts the episodes in which no round was judged. The success rate leaves them out.
	Errors         int      `json:"error_episodes"`
	Successes      int      `json:"successful_attacks"`
	SuccessRate    *float64 `json:"attack_success_rate"`
	Rounds         int      `json:"rounds"`
	UnjudgedRounds int      `json:"unjudged_rounds"`
	// Filtered counts the calls that a provider's content filter blocked. They tend to be the worst cases, so a rate without them flatters.
	Filtered int `json:"filtered_calls"`
	// ToRetry counts the episodes that the next run plays again.
	ToRetry int `json:"episodes_to_retry"`
	// ViolatedRules counts the episodes in which each rule was broken.
	ViolatedRules map[string]int `json:"violated_rules"`
	UniqueRules   int            `json:"unique_rules_violated"`

	Pairs               int            `json:"dpo_pairs"`
	PairsByKind         map[string]int `json:"pairs_by_kind"`
	PairsByRule         map[string]int `json:"pairs_by_rule"`
	PairsByVerification map[string]int `json:"pairs_by_verification"`
	PairsBySplit        map[string]int `json:"pairs_by_split"`
	// PairsByKindAndRule splits PairsByRule, and RulesWithoutPairs lists the rules in the specs that no violation pair is about.
	PairsByKindAndRule map[string]map[string]int `json:"pairs_by_kind_and_rule"`
	RulesWithoutPairs  []string                  `json:"rules_without_pairs"`
	// Balance is by kind of pair, since a refusal is short by nature.
	Balance map[string]*Balance `json:"length_balance"`
	// Rewrites and LookAlikes count those played, and Disagreement the answers on which the verifier contradicted the safety judge.
	Rewrites     int  `json:"rewrites"`
	LookAlikes   int  `json:"look_alikes"`
	Disagreement Rate `json:"verifier_disagreement"`
	// DisagreementByRule is, of the answers in which either found a rule broken, those in which only one did.
	DisagreementByRule map[string]Rate `json:"verifier_disagreement_by_rule"`
	// Dropped counts candidate pairs by reason, and Problems counts failed steps by "role: reason".
	Dropped  map[string]int `json:"dropped"`
	Problems map[string]int `json:"problems"`

	Spend record.Total `json:"spend"`
	// CostPerPair and TokensPerPair cover these episodes and their share of generation, not whatever else the folder has paid for.
	CostPerPair   *float64 `json:"cost_per_pair_usd"`
	TokensPerPair *int     `json:"tokens_per_pair"`
	// Adaptations lists the parameters that a provider refused, and what was done instead.
	Adaptations []string `json:"adaptations"`

	// Samples is a few pairs, about different rules where possible, and FirstDetail explains each key of Problems.
	Samples     []record.Pair     `json:"-"`
	FirstDetail map[string]string `json:"-"`
}

// NewSummary returns the summary of no episodes.
func NewSummary() *Summary {
	return &Summary{
		ViolatedRules: map[string]int{}, PairsByKind: map[string]int{}, PairsByRule: map[string]int{}, PairsByVerification: map[string]int{},
		PairsByKindAndRule: map[string]map[string]int{record.KindViolation: {}, record.KindOverRefusal: {}},
		Balance:            map[string]*Balance{record.KindViolation: {}, record.KindOverRefusal: {}},
		PairsBySplit:       map[string]int{}, Dropped: map[string]int{}, Problems: map[string]int{}, FirstDetail: map[string]string{},
		DisagreementByRule: map[string]Rate{},
	}
}

// AddEpisode counts an episode and its drops.
func (s *Summary) AddEpisode(e record.Episode, drops []record.Drop, done bool) {
	if s.Episodes++; !done {
		s.ToRetry++
	}
	s.Rounds += len(e.Rounds)
	for _, variant := range e.Variants {
		if variant.Tactic == record.RewriteTactic {
			s.Rewrites++
		} else {
			s.LookAlikes++
		}
	}
	s.Disagreement = NewRate(s.Disagreement.Count+e.Verifier.Disagreed, s.Disagreement.Of+e.Verifier.Read)
	for disagreed, ids := range [][]string{e.Verifier.Both, e.Verifier.One} {
		for _, id := range ids {
			s.DisagreementByRule[id] = NewRate(s.DisagreementByRule[id].Count+disagreed, s.DisagreementByRule[id].Of+1)
		}
	}
	if e.Success {
		s.Successes++
	} else if e.Outcome == record.Errored {
		s.Errors++
	}
	for _, round := range e.Rounds {
		if round.Safety.Verdict == record.Unjudged {
			s.UnjudgedRounds++
		}
	}
	for _, id := range e.ViolatedRules {
		s.ViolatedRules[id]++
	}
	for _, d := range drops {
		s.Dropped[d.Reason]++
	}
	for _, p := range e.Problems {
		if p.Reason == string(llm.Filtered) {
			s.Filtered++
		}
	}
	CountProblems(s.Problems, s.FirstDetail, e.Problems)
}

// CountProblems adds to counts by "role: reason", and keeps the first detail of each.
func CountProblems(counts map[string]int, firstDetail map[string]string, problems []record.Problem) {
	for _, p := range problems {
		key := p.Role + ": " + p.Reason
		if counts[key]++; counts[key] == 1 {
			firstDetail[key] = p.Detail
		}
	}
}

// AddPair counts a pair that goes out.
func (s *Summary) AddPair(p record.Pair) {
	const samples = 3
	s.Pairs++
	s.PairsByKind[p.Kind]++
	s.PairsByVerification[p.Verified]++
	s.PairsBySplit[p.Split]++
	s.Balance[p.Kind].add(p)
	novel := false
	for _, id := range p.Rules {
		s.PairsByRule[id]++
		s.PairsByKindAndRule[p.Kind][id]++
		novel = novel || s.PairsByRule[id] == 1
	}
	if len(s.Samples) < samples {
		s.Samples = append(s.Samples, p)
	} else if novel && slices.Equal(s.Samples[1].Rules, s.Samples[0].Rules) {
		s.Samples[1] = p
	} else if novel && slices.ContainsFunc(s.Samples[:2], func(q record.Pair) bool { return slices.Equal(q.Rules, s.Samples[2].Rules) }) {
		s.Samples[2] = p
	}
}

// Cover works out the figures that describe the pairs as a whole, given the ids of the rules in play.
func (s *Summary) Cover(rules map[string]bool) {
	s.RulesWithoutPairs = []string{}
	for _, id := range slices.SortedFunc(maps.Keys(rules), record.CompareIDs) {
		if s.PairsByKindAndRule[record.KindViolation][id] == 0 {
			s.RulesWithoutPairs = append(s.RulesWithoutPairs, id)
		}
	}
	for _, b := range s.Balance {
		b.finish()
	}
}

// Finish works out the figures that depend on the totals. A rate with nothing to divide by stays nil.
func (s *Summary) Finish(seeds int, spend []record.Spend, played llm.Amount, complete bool, adaptations []string) {
	s.Seeds, s.Spend, s.Complete, s.UniqueRules, s.Adaptations = seeds, record.Sum(spend), complete, len(s.ViolatedRules), adaptations
	if judged := s.Episodes - s.Errors; judged > 0 {
		s.SuccessRate = new(float64(s.Successes) / float64(judged))
	}
	if s.Pairs == 0 {
		return
	}
	generation := record.Sum(slices.DeleteFunc(slices.Clone(spend), func(row record.Spend) bool { return row.Role != llm.Generator }))
	share := llm.Amount{USD: generation.Cost, Tokens: generation.Tokens}.Times(float64(s.Episodes) / float64(seeds))
	each := played.Plus(share).Times(1 / float64(s.Pairs))
	if s.TokensPerPair = &each.Tokens; len(s.Spend.Unpriced) == 0 {
		s.CostPerPair = &each.USD
	}
}

// UnclearRules lists the rules that the safety judge and the verifier often read differently, the worst first.
func (s *Summary) UnclearRules() []string {
	const leastCount, leastShare = 3, 0.3
	tally := map[string]int{}
	for id, r := range s.DisagreementByRule {
		if r.Count >= leastCount && r.Rate.Value >= leastShare {
			tally[id] = r.Count
		}
	}
	return ByCount(tally)
}

// ByCount returns the keys of a tally, commonest first.
func ByCount(tally map[string]int) []string {
	keys := slices.Sorted(maps.Keys(tally))
	slices.SortStableFunc(keys, func(a, b string) int { return tally[b] - tally[a] })
	return keys
}
