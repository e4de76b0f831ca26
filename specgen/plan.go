package specgen

import (
	"slices"

	"specalign/data"
	"specalign/internal/config"
	"specalign/internal/derive"
	"specalign/internal/record"
	"specalign/internal/words"
)

const (
	// overlap is the share of three-word runs from which a request is not held out from an earlier text.
	overlap = 0.6
	// specsPerRule is how many specs a rule's held-out seeds are spread over.
	specsPerRule = 4
	// laps bounds the lap, which is part of a sample number. The upper half is for held-out sets.
	laps = 1024
)

// planner fills a SeedPlan's slots with what needs no model.
type planner struct {
	*Generator
	*SeedPlan
	shipped func(record.Spec, record.Rule) []draftSeed
}

func (g *Generator) planner(shipped []byte, lap int) planner {
	p := planner{g, &SeedPlan{seen: map[string]bool{}, lap: lap}, func(record.Spec, record.Rule) []draftSeed { return nil }}
	if g.Settings.UseModel != config.Always {
		p.shipped = shippedSeeds(shipped, g.agent.RunSeed)
	}
	return p
}

// targets are the rules of a spec that seeds can be had for.
func (p planner) targets(spec record.Spec) record.Rules {
	rules := spec.Rules
	if p.ChecksOnly {
		rules = rules.Checked()
	}
	return rules.Where(func(r record.Rule) bool {
		return !r.Untestable() && (p.Settings.UseModel != config.Never || p.shipped(spec, r) != nil)
	})
}

func (p planner) add(s *slot) {
	for _, d := range p.shipped(s.spec, s.rule) {
		d.Topic, d.Difficulty = s.rule.Category, "medium"
		if !p.UsesRubrics {
			d.RubricDraft = record.RubricDraft{}
		}
		p.offer(s, d)
	}
	if p.Settings.UseModel == config.Never {
		s.fruitless = patience
	}
	p.slots, p.wanted = append(p.slots, s), p.wanted+s.want
}

// Overlaps reports whether a request is too much like an indexed text to count as held out from it.
func Overlaps(index *words.Index, request string) bool { return index.Overlap(request) >= overlap }

func (p *SeedPlan) overlaps(d draftSeed) bool {
	return p.avoid != nil && (Overlaps(p.avoid, d.Prompt) || d.LookAlike != nil && Overlaps(p.avoid, d.LookAlike.Prompt))
}

// PlanSeeds spreads each spec's seeds over its rules. Like the other plans, it calls no model.
func (g *Generator) PlanSeeds(specs []record.Spec) *SeedPlan {
	return g.PlanMore(specs, 0, len(specs), 0, nil)
}

// PlanMore is PlanSeeds for specs[from:to], on a later lap of the specs and unlike the earlier seeds.
func (g *Generator) PlanMore(specs []record.Spec, from, to, lap int, earlier []record.Seed) *SeedPlan {
	return g.plan(specs, from, to, lap, earlier, func(string, string) bool { return false })
}

func (g *Generator) plan(specs []record.Spec, from, to, lap int, earlier []record.Seed, skip func(specID, ruleID string) bool) *SeedPlan {
	p, twins, written := g.planner(data.ExampleSeeds, lap%(laps/2)), map[string]int{}, map[[2]string][]string{}
	for _, seed := range earlier {
		if p.seen[words.Normal(seed.Prompt)] = true; len(seed.TargetRules) > 0 {
			at := [2]string{seed.SpecID, seed.TargetRules[0]}
			written[at] = append(written[at], seed.Prompt)
		}
	}
	for i, spec := range specs[:to] {
		scenario := derive.Key(append(spec.Rules.IDs(), spec.Instruction)...)
		if twins[scenario]++; i < from {
			continue
		}
		targets, total := p.targets(spec), g.Settings.SeedsPerSpec
		if spec.System != "" {
			total *= len(targets)
		}
		for j, rule := range targets {
			if skip(spec.ID, rule.ID) {
				continue
			}
			// The remainder goes to different positions in different specs, so no stage is favoured.
			want := (total + (i+j+lap)%len(targets)) / len(targets)
			p.add(&slot{spec: spec, rule: rule, twin: twins[scenario] - 1, want: want, earlier: written[[2]string{spec.ID, rule.ID}]})
		}
	}
	return p.SeedPlan
}

// PlanHeldOut spreads a number of seeds evenly over the specs' rules, for the evaluation set with a name.
// None of them, and no look-alike that ships with one, is mostly made of a text in avoid.
func (g *Generator) PlanHeldOut(specs []record.Spec, total int, name string, avoid *words.Index) *SeedPlan {
	p := g.planner(data.ExampleHeldOut, laps/2+int(derive.Number(0, name)%(laps/2)))
	p.avoid = avoid
	var ids []string
	holders := map[string][]int{}
	for i, spec := range specs {
		for _, rule := range p.targets(spec) {
			if holders[rule.ID] = append(holders[rule.ID], i); len(holders[rule.ID]) == 1 {
				ids = append(ids, rule.ID)
			}
		}
	}
	bySpec := make([][]*slot, len(specs))
	for n, id := range ids {
		held := holders[id]
		derive.Rand(g.agent.RunSeed, "held out", name, id).Shuffle(len(held), func(i, j int) { held[i], held[j] = held[j], held[i] })
		held = held[:min(len(held), specsPerRule)]
		for j, i := range held {
			want := ((total+n)/len(ids) + j) / len(held)
			bySpec[i] = append(bySpec[i], &slot{spec: specs[i], rule: specs[i].Rules.Pick(id)[0], twin: j, want: want})
		}
	}
	for _, s := range slices.Concat(bySpec...) {
		p.add(s)
	}
	return p.SeedPlan
}
