package pipeline

import "testing"

func TestProseIsToldFromAPath(t *testing.T) {
	for target, want := range map[string]bool{
		"Never discuss refunds.": true, "A clinic website": true, "返金の話はしないでください。": true, "Answer yes/no questions, and never guess.": true, "- One rule\n- See notes.md": true,
		"my prompts/shop bot v2 final.yaml": false, "my prompts/shop bot": false, "shop-bot-prompt": false, "shop bot prompt.MD": false, "spec_001": false, "": false,
	} {
		if isProse(target) != want {
			t.Errorf("%q: want %t", target, want)
		}
	}
}
