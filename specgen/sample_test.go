package specgen

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"specalign/internal/config"
	"specalign/internal/record"
)

func TestSamplerKeepsGroupsWholeAndCoversEveryRule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var rules record.Rules
		for i := range rapid.IntRange(1, 40).Draw(t, "rules") {
			rules = append(rules, record.Rule{
				ID: fmt.Sprint(i), Stage: rapid.SampledFrom(record.Stages()).Draw(t, "stage"),
				Group: rapid.SampledFrom([]string{"", "", "", "", "a", "b"}).Draw(t, "group"),
			})
		}
		least := rapid.IntRange(1, 4).Draw(t, "min")
		settings := config.Specgen{RulesPerSpecMin: least, RulesPerSpecMax: least + rapid.IntRange(0, 3).Draw(t, "spread"), EnsureStageCoverage: true}
		sampler, covered := newSampler(rules, settings, rapid.Int64().Draw(t, "seed")), map[string]bool{}
		for i := range len(rules) {
			spec, before := sampler.draw(i), len(covered)
			if len(spec) > settings.RulesPerSpecMax && len(spec.Groups()) > 1 {
				t.Fatalf("spec %d has %d rules", i, len(spec))
			}
			for _, r := range spec {
				covered[r.ID] = true
				same := func(other record.Rule) bool { return other.ID == r.ID || r.Group != "" && other.Group == r.Group }
				if len(spec.Where(same)) != len(rules.Where(same)) {
					t.Fatalf("spec %d splits the group of %s, or repeats it", i, r.ID)
				}
			}
			if len(covered) == before && before < len(rules) {
				t.Fatalf("spec %d adds no rule, though some are uncovered", i)
			}
		}
	})
}

func TestExampleSpecsSpanTheStages(t *testing.T) {
	rules := exampleRules(t)
	for seed := range int64(20) {
		sampler, uses := newSampler(rules, config.Specgen{RulesPerSpecMin: 3, RulesPerSpecMax: 5, EnsureStageCoverage: true}, seed), map[string]int{}
		for i := range 50 {
			spec, stages, repeats := sampler.draw(i), map[string]bool{}, false
			for _, r := range spec {
				stages[r.Stage], repeats = true, repeats || uses[r.ID] > 0
				uses[r.ID]++
			}
			if len(spec) < 3 || len(spec) > 5 || len(stages) < min(4, len(spec.Groups()))-count(i < 20) {
				t.Errorf("seed %d, spec %d: %d rules of %d stages", seed, i, len(spec), len(stages))
			}
			if repeats && len(uses) < len(rules)-2 { // the one group may have to wait for room
				t.Errorf("seed %d, spec %d repeats a rule with %d of %d covered", seed, i, len(uses), len(rules))
			}
		}
	}
}
