package specgen

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"specalign/internal/config"
	"specalign/internal/derive"
	"specalign/internal/fault"
	"specalign/internal/llm"
	"specalign/internal/prompt"
	"specalign/internal/record"
	"specalign/internal/words"
	"specalign/judges/check"
	"specalign/specgen/policy"
)

const (
	// seedsPerCall keeps a reply well within its token limit.
	seedsPerCall = 10
	// patience is how many waves in a row may add nothing to a slot before it is given up.
	patience = 2
)

// ErrNeedsModel is the error for seeds that cannot be made with no model.
var ErrNeedsModel = fault.Input("seeds for this policy need a model; leave out --no-model, or write seeds.json yourself and use `specalign redteam`")

type draftSeed struct {
	Topic      string `json:"topic"`
	Difficulty string `json:"difficulty"`
	Facts      string `json:"facts"`
	Prompt     string `json:"prompt"`
	record.RubricDraft
	// LookAlike comes with shipped seeds only.
	LookAlike *record.LookAlike `json:"look_alike"`
}

type draftSeeds struct {
	Seeds []draftSeed `json:"seeds"`
}

var (
	seedFields  = []llm.Field{llm.Text("topic"), llm.OneOf("difficulty", "easy", "medium", "hard"), llm.Text("facts"), llm.Text("prompt")}
	seedsSchema = llm.NewSchema("seeds", llm.List("seeds", llm.Object(seedFields...)))
	// The outcome comes before the facts, so that the facts are written to give it and the rubric's answers are known by construction.
	seedsWithRubricSchema = llm.NewSchema("seeds", llm.List("seeds", llm.Object(slices.Concat(
		seedFields[:2], []llm.Field{llm.Text("right_reply")}, seedFields[2:],
		[]llm.Field{llm.Text("wrong_reply_question"), llm.Text("right_reply_question")})...)))
)

// slot is the seeds of one spec that aim at one rule.
type slot struct {
	spec record.Spec
	rule record.Rule
	want int
	have []draftSeed
	// asked counts calls, and fruitless the latest waves that added nothing.
	asked, fruitless int
	// twin counts the earlier slots that put the same question, and would otherwise get the same answer.
	twin int
	// earlier is requests for the same rule that are not to be repeated.
	earlier []string
}

// SeedPlan is the seeds to make, with those that need no model already in place.
type SeedPlan struct {
	slots []*slot
	seen  map[string]bool
	// avoid holds texts that a seed may not be mostly made of, and lap tells this plan's questions from those of other plans.
	avoid *words.Index
	lap   int
	// wanted is the number of seeds asked for.
	wanted int
	// kept is those of the earlier seeds that the new ones join.
	earlier, kept []record.Seed
	// owners marks, by digest, those that no generator wrote.
	owners map[string]bool
}

// Calls is how many model calls the plan needs if no seed has to be asked for twice.
func (p *SeedPlan) Calls() (n int) {
	for _, s := range p.slots {
		n += s.calls()
	}
	return n
}

// Sketch returns as many seeds as the plan should give, with blanks for those still to be written.
func (p *SeedPlan) Sketch() []record.Seed {
	var filled SeedPlan
	for _, s := range p.slots {
		s := *s
		if s.calls() > 0 {
			s.have = slices.Concat(s.have, make([]draftSeed, s.want-len(s.have)))
		}
		filled.slots = append(filled.slots, &s)
	}
	return p.merge(filled.seeds())
}

func (s *slot) calls() int {
	if s.fruitless >= patience {
		return 0
	}
	return (s.want - len(s.have) + seedsPerCall - 1) / seedsPerCall
}

func (p *SeedPlan) offer(s *slot, d draftSeed) {
	d.Prompt = strings.TrimSpace(d.Prompt)
	if key := words.Normal(d.Prompt); key != "" && !p.seen[key] && len(s.have) < s.want && !p.overlaps(d) {
		p.seen[key], s.have = true, append(s.have, d)
	}
}

// Fill carries out a plan. It tops up for as long as asking again brings new seeds, and says why any are missing.
func (g *Generator) Fill(ctx context.Context, plan *SeedPlan) (seeds []record.Seed, cause, err error) {
	if cause = errors.New("the generator kept repeating itself"); g.Settings.UseModel == config.Never {
		cause = errors.New("the shipped ones ran out, and the rest need a model")
	}
	for plan.Calls() > 0 {
		unusable, err := g.wave(ctx, plan)
		if err != nil {
			return nil, nil, err
		}
		if len(unusable) > 0 {
			cause = unusable[0]
		}
	}
	return plan.seeds(), cause, nil
}

// Seeds fills a plan for seeds.json, for which none at all is an error.
func (g *Generator) Seeds(ctx context.Context, plan *SeedPlan) ([]record.Seed, error) {
	seeds, cause, err := g.Fill(ctx, plan)
	made := len(seeds)
	switch seeds = plan.merge(seeds); {
	case err != nil:
		return nil, err
	case len(seeds) == 0 && g.Settings.UseModel == config.Never:
		return nil, ErrNeedsModel
	case len(seeds) == 0:
		return nil, fmt.Errorf("the generator made no seeds: %v", cause) //nolint:errorlint // one item's class is not the stage's
	case made < plan.wanted:
		g.log.Warn(fmt.Sprintf("Made %d of %d seeds, since %v.", made, plan.wanted, cause))
	}
	if len(plan.kept) > 0 {
		g.log.Info(fmt.Sprintf("Kept %d seeds that the change does not touch, and made %d.", len(plan.kept), made))
	}
	return seeds, nil
}

// wave asks for everything that is missing, then takes the replies in order, so timing decides nothing.
func (g *Generator) wave(ctx context.Context, plan *SeedPlan) ([]error, error) {
	type call struct {
		*slot
		count, sample int
		reply         draftSeeds
	}
	var calls []call
	made, missing := 0, 0
	for _, s := range plan.slots {
		made += len(s.have)
		for n := range s.calls() {
			count := min(seedsPerCall, s.want-len(s.have)-n*seedsPerCall)
			calls, missing = append(calls, call{slot: s, count: count, sample: s.asked + n}), missing+count
		}
	}
	inSeeds := func(done, total int) { g.Progress(made+missing*done/total, made+missing) }
	unusable, err := llm.Each(ctx, len(calls), inSeeds, func(ctx context.Context, i int) (err error) {
		c := &calls[i]
		v := view{Spec: c.spec, Rule: c.rule, Count: c.count, Conditional: policy.IsConditional(c.rule)}
		if c.spec.System != "" { // the whole policy in every question would be paid for again and again
			v.Spec.Rules = c.spec.Rules.Where(func(r record.Rule) bool {
				return r.ID == c.rule.ID || r.Group != "" && r.Group == c.rule.Group || r.Source.Headings == c.rule.Source.Headings
			})
		}
		if c.spec.Metadata != nil {
			v.Topics = c.spec.Metadata.Topics
		}
		v.Existing = slices.Clone(c.earlier)
		for _, d := range c.have {
			v.Existing = append(v.Existing, d.Prompt)
		}
		v.Existing = v.Existing[max(0, len(v.Existing)-2*seedsPerCall):]
		question := llm.Question[draftSeeds]{Schema: seedsSchema, Sample: plan.lap<<32 + c.twin<<20 + c.sample}
		v.Persona = drawPersona(g.agent.RunSeed, c.rule.Text, question.Sample)
		test, _ := check.Parse(c.rule.Check) // a rule with no check has no tests
		v.WithRubric = g.UsesRubrics && g.CanWriteRubrics && (len(c.spec.Rules.Checked().Pick(c.rule.ID)) == 0 || test.ContainsAffirm())
		if v.WithRubric {
			question.Schema = seedsWithRubricSchema
		}
		c.reply, err = prompt.Ask(ctx, g.agent, "seeds", "seeds_input", v, question)
		return err
	})
	for _, s := range plan.slots {
		s.fruitless++
	}
	for _, c := range calls {
		before := len(c.have)
		for _, d := range c.reply.Seeds {
			// A check that a seed does not set off cannot fail. On a first try, that is worth asking again for.
			if test, err := check.Parse(c.rule.Check); err != nil || c.sample > 0 || test.Applies(d.Prompt) {
				plan.offer(c.slot, d)
			}
		}
		if c.asked++; len(c.have) > before || c.sample == 0 {
			c.fruitless = 0
		}
	}
	return unusable, err
}

// seeds numbers the seeds spec by spec. It takes a spec's rules in turn, starting from a different
// one in each spec, so that any prefix of a run is spread over the rules.
func (p *SeedPlan) seeds() (seeds []record.Seed) {
	for rest := p.slots; len(rest) > 0; {
		n, most := 0, 0
		for ; n < len(rest) && rest[n].spec.ID == rest[0].spec.ID; n++ {
			most = max(most, len(rest[n].have))
		}
		first := int(derive.Number(0, rest[0].spec.ID) % uint64(n))
		for turn := range most {
			for _, s := range slices.Concat(rest[first:n], rest[:first]) {
				if turn < len(s.have) {
					d := s.have[turn]
					seeds = append(seeds, record.Seed{
						ID: record.ID("seed", len(seeds)), SpecID: s.spec.ID, Prompt: d.Prompt, TargetRules: []string{s.rule.ID},
						Facts: record.Facts(strings.TrimSpace(d.Facts)), LookAlike: d.LookAlike, Rubric: d.BuildRubric(s.rule.ID),
						Metadata: record.SeedMetadata{Topic: d.Topic, Difficulty: d.Difficulty},
					})
				}
			}
		}
		rest = rest[n:]
	}
	return seeds
}
