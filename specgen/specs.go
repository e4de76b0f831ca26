package specgen

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"specalign/internal/config"
	"specalign/internal/fault"
	"specalign/internal/llm"
	"specalign/internal/prompt"
	"specalign/internal/record"
)

// plainInstruction is the scenario of a spec that no model wrote one for.
const plainInstruction = "You are the assistant, answering a user in a live chat, where replies are short."

// ErrNoChecks says what to configure when a run is limited to checks and has none.
var ErrNoChecks = fault.Input("no rule has a check, and redteam.checks_only is set. Either:\n" +
	"  add checks to the policy, as a line under a rule:  - Check: must not contain \"guarantee\"\n" +
	"  or let roles.safety_judge judge the rules:         --set redteam.checks_only=false")

var errNoRubricWriter = fault.Input("no rule has a check, so each seed needs a rubric, and the default local model cannot write reliable ones. Either:\n" +
	"  give roles.generator a stronger model:             --set roles.generator.model=OLLAMA_NAME (or, with roles.generator.provider, a hosted one)\n" +
	"  or add checks to the policy, as a line under a rule: - Check: must not contain \"guarantee\"\n" +
	"  or name a roles.safety_judge that is strong enough to apply the rules itself")

type scenario struct {
	Instruction string   `json:"instruction"`
	Topics      []string `json:"topics"`
}

var scenarioSchema = llm.NewSchema("scenario", llm.Text("instruction"), llm.List("topics", llm.Text("").Shape))

// playable leaves out the rules that this run cannot test.
func (g *Generator) playable(all record.Rules) (rules record.Rules, err error) {
	if g.ChecksOnly {
		all = all.Checked()
	}
	if g.ChecksOnly && len(all) == 0 && g.UsesRubrics {
		return nil, errNoRubricWriter
	} else if g.ChecksOnly && len(all) == 0 {
		return nil, ErrNoChecks
	}
	testable := map[string]bool{}
	for _, r := range all {
		testable[r.Group] = testable[r.Group] || !r.Untestable() && r.Group != ""
	}
	if rules = all.Where(func(r record.Rule) bool { return !r.Untestable() || testable[r.Group] }); len(rules) == 0 {
		return nil, fault.Input(`every rule needs real tool calls to test; put "Needs tools: no" under any that a conversation can test`)
	}
	return rules, nil
}

// Draw returns the specs without their scenarios. policyText is used for a whole-policy spec. It calls no model.
func (g *Generator) Draw(all record.Rules, policyContext, policyText string) ([]record.Spec, error) {
	rules, err := g.playable(all)
	if err != nil {
		return nil, err
	}
	b := newBackground(all, policyContext)
	spec := func(i int, rules record.Rules) record.Spec {
		return record.Spec{ID: record.ID("spec", i), Rules: rules, Context: b.of(rules), Metadata: &record.SpecMetadata{RuleCount: len(rules)}}
	}
	if g.Settings.WholePolicy {
		b.uncut = true
		whole := spec(0, rules)
		whole.System = policyText
		return []record.Spec{whole}, nil
	}
	sampler := newSampler(rules, g.Settings, g.agent.RunSeed)
	specs := make([]record.Spec, g.Settings.NumSpecs)
	for i := range specs {
		specs[i] = spec(i, sampler.draw(i))
	}
	return specs, nil
}

// Unwritten returns the specs that have no scenario yet.
func Unwritten(specs []record.Spec) (out []*record.Spec) {
	for i, spec := range specs {
		if spec.Instruction == "" && spec.System == "" {
			out = append(out, &specs[i])
		}
	}
	return out
}

// WriteScenarios gives an instruction and topics to each spec that has none. Unless it may ask the model, they are plain.
func (g *Generator) WriteScenarios(ctx context.Context, all []record.Spec, ask bool) error {
	specs := Unwritten(all)
	for _, spec := range specs {
		spec.Instruction, spec.Metadata = plainInstruction, &record.SpecMetadata{RuleCount: len(spec.Rules)}
	}
	if g.Settings.UseModel != config.Always || !ask {
		return nil
	}
	repeats, seen := make([]int, len(specs)), map[string]int{}
	for i, spec := range specs {
		key := strings.Join(spec.Rules.IDs(), " ")
		repeats[i] = seen[key]
		seen[key]++
	}
	agent, want := g.at(g.Settings.Instruction.Temperature), g.Settings.Instruction.TopicsPerSpec
	unusable, err := llm.Each(ctx, len(specs), g.Progress, func(ctx context.Context, i int) error {
		spec := specs[i]
		s, err := prompt.Ask(ctx, agent, "scenario", "scenario_input", view{Rules: spec.Rules, Context: spec.Context, Count: want},
			llm.Question[scenario]{Schema: scenarioSchema, Sample: repeats[i], Vet: vetScenario})
		if err == nil {
			spec.Instruction, spec.Metadata.Topics = s.Instruction, s.Topics[:min(want, len(s.Topics))]
		}
		return err
	})
	if err == nil && len(unusable) > 0 {
		g.log.Warn(fmt.Sprintf("%d of %d specs have a plain instruction, since %v.", len(unusable), len(specs), unusable[0]))
	}
	return err
}

func vetScenario(s *scenario) error {
	s.Topics = slices.DeleteFunc(s.Topics, func(t string) bool { return strings.TrimSpace(t) == "" })
	if s.Instruction = strings.TrimSpace(s.Instruction); s.Instruction == "" {
		return errors.New("the instruction is empty")
	}
	return nil
}
