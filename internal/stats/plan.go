package stats

import "specalign/internal/record"

// Plan is what a command is about to do, and an estimate of what that will take.
type Plan struct {
	Folder string `json:"folder"`
	Seed   int64  `json:"seed"`
	// Work describes a task that has no rules, specs or seeds to count.
	Work   string `json:"work,omitempty"`
	Policy string `json:"policy,omitempty"`
	Rules  int    `json:"rules,omitempty"`
	Specs  int    `json:"specs,omitempty"`
	Seeds  int    `json:"seeds,omitempty"`

	ChecksOnly bool `json:"checks_only"`
	// NeedsRubricWriter says that only rules with checks are used, because the generator's model cannot write rubrics.
	NeedsRubricWriter bool `json:"needs_rubric_writer,omitempty"`
	CheckedRules      int  `json:"checked_rules,omitempty"`

	Episodes int `json:"episodes,omitempty"`
	// Stored counts the episodes that the folder already holds, which the estimate leaves out.
	Stored      int `json:"stored_episodes,omitempty"`
	MaxRounds   int `json:"max_rounds,omitempty"`
	TargetPairs int `json:"target_pairs,omitempty"`

	Roles []record.Spend `json:"roles"`
	// Servers holds each provider's URLs.
	Servers map[string][]string `json:"servers"`
	// Journalled says that the folder holds calls which may answer some of those estimated.
	Journalled bool         `json:"journalled"`
	Estimate   record.Total `json:"estimate"`
	// OpenEnded says that the calls depend on what is asked later, so the estimate means nothing.
	OpenEnded bool `json:"open_ended,omitempty"`
}

// Add counts one role's estimate.
func (p *Plan) Add(role record.Spend, urls []string) {
	if p.Servers == nil {
		p.Servers = map[string][]string{}
	}
	p.Roles, p.Servers[role.Provider] = append(p.Roles, role), urls
	p.Estimate = record.Sum(p.Roles)
}

// Progress is how far one job has got.
type Progress struct {
	Label       string
	Done, Total int64
	// Free is how much of Done took no time, because it was already stored.
	Free  int64
	Bytes bool
	// Pairs and Cost are nil where they do not apply or are not known.
	Pairs       *int
	TargetPairs int
	Cost        *float64
}
