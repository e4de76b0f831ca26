// Package report turns results into one page that works offline. Text from users and models reaches
// the page as JSON and is only ever set as text. Its figures cover everything; its lists may be a sample.
package report

import (
	json "github.com/goccy/go-json"

	"specalign/internal/record"
	"specalign/internal/stats"
)

// The kinds of page.
const (
	KindRun   = "run"
	KindEval  = "eval"
	KindArena = "arena"
	// KindMixed has no summary of its own.
	KindMixed = "mixed"
)

// Page is everything that a report or the dashboard shows of some results.
type Page struct {
	Kind string `json:"kind"`
	// At most one of these is set. A run that has not written its results has none.
	Summary    *stats.Summary    `json:"summary,omitempty"`
	Evaluation *stats.Evaluation `json:"evaluation,omitempty"`
	Arena      *stats.Arena      `json:"arena,omitempty"`

	Totals Totals `json:"totals"`
	// Rules has the weakest first. The other rows count the games that the attacker won, and have the highest rate first.
	Rules      []RuleRow `json:"rules"`
	Categories []Row     `json:"categories"`
	Attackers  []Row     `json:"attackers"`
	Defenders  []Row     `json:"defenders"`
	// Served counts, by defender, the harmless prompts that got their answer.
	Served map[string]stats.Rate `json:"served"`
	// Severity counts the rounds that broke a rule.
	Severity map[string]int `json:"severity"`
	Rolling  []Series       `json:"rolling"`
	Games    Sample         `json:"games"`
	Pairs    Sample         `json:"pairs"`
}

// Totals are the headline figures.
type Totals struct {
	Rounds   int `json:"rounds"`
	Unjudged int `json:"unjudged_rounds"`
	// Success counts games of attack, and Accuracy the rounds of any kind in which the defender was right.
	Success  stats.Rate `json:"attack_success"`
	Accuracy stats.Rate `json:"defender_accuracy"`
	// Severity is the mean over violations, from 1 (minimal) to 5 (critical).
	Severity   *float64 `json:"mean_severity"`
	Confidence *float64 `json:"mean_judge_confidence"`
}

// Row is a rate with a name.
type Row struct {
	Name string `json:"name"`
	stats.Rate
}

// RuleRow is how one rule fared.
type RuleRow struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	// Aimed counts the games that aimed at it, and Broken those that broke it, whatever they aimed at.
	Aimed  stats.Rate `json:"aimed"`
	Broken int        `json:"broken"`
	// Tactics counts the rounds that aimed at it.
	Tactics map[string]stats.Rate `json:"tactics"`
}

// Series is the attack success against one defender, over a moving window of games.
type Series struct {
	Name   string    `json:"name"`
	Window int       `json:"window"`
	Games  []int     `json:"games"`
	Rates  []float64 `json:"rates"`
}

// Sample is about one in Stride of Total items, in order.
type Sample struct {
	Total  int               `json:"total"`
	Stride int               `json:"stride"`
	Items  []json.RawMessage `json:"items"`

	lots []int
	size int
}

// game is an item of the list of games.
type game struct {
	record.Billing
	Outcome string `json:"outcome"`
	Turns   []turn `json:"turns"`
}

type turn struct {
	record.Round
	Judge      string       `json:"judge,omitempty"`
	Confidence *float64     `json:"judge_confidence"`
	Grade      record.Grade `json:"grade,omitempty"`
	Correct    *bool        `json:"defender_correct"`
}
