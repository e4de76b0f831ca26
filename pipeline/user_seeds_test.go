package pipeline

import (
	"testing"

	"specalign/internal/record"
)

func TestReassignSeedsFollowsTargetRules(t *testing.T) {
	specs := []record.Spec{
		{ID: "spec_001", Rules: record.Rules{{ID: "R1"}}},
		{ID: "spec_002", Rules: record.Rules{{ID: "R1"}, {ID: "R2"}}},
	}
	for _, testCase := range []struct{ specID, ruleID, expectedSpecID string }{
		{"spec_002", "R1", "spec_002"},
		{"spec_001", "R2", "spec_002"},
		{"spec_009", "R1", "spec_001"},
		{"spec_001", "R9", "spec_001"},
		{"", "R2", ""},
	} {
		seeds := reassignSeeds([]record.Seed{{SpecID: testCase.specID, TargetRules: []string{testCase.ruleID}}}, specs)
		if seeds[0].SpecID != testCase.expectedSpecID {
			t.Errorf("%+v: the seed is in %q", testCase, seeds[0].SpecID)
		}
	}
}
