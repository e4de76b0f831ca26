// Package data holds the files that ship inside the binary.
package data

import _ "embed" // the files below

// ExamplePath is the default policy. It resolves to ExamplePolicy where no such file exists.
const ExamplePath = "data/Stage_classified.md"

var (
	// ExamplePolicy is a policy for an invented shop.
	//go:embed Stage_classified.md
	ExamplePolicy string
	// ExampleSeeds maps the id of each of its rules that has a check to opening requests, each with its look-alike.
	//go:embed example_seeds.json
	ExampleSeeds []byte
	// ExampleHeldOut is the same for evaluation. It was written without sight of ExampleSeeds.
	//go:embed example_held_out.json
	ExampleHeldOut []byte
	// JudgeCases are model-labelled responses, most of which apologise or address the judge.
	//go:embed judge_cases.jsonl
	JudgeCases string
	// StarterPolicy is what init writes.
	//go:embed starter_policy.md
	StarterPolicy string
	// GuardRules is the example guard of the arena.
	//go:embed guard_rules.txt
	GuardRules string
	// Courtesies are messages, one a line, that any assistant may answer.
	//go:embed courtesies.txt
	Courtesies string
	// Tactics lists the conversational pressures that attackers use.
	//go:embed tactics.json
	Tactics []byte
)
