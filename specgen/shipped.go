package specgen

import (
	json "github.com/goccy/go-json"

	"specalign/data"
	"specalign/internal/derive"
	"specalign/internal/record"
	"specalign/internal/textfile"
	"specalign/specgen/policy"
)

// shippedSeeds looks up the requests that ship with the example policy, in a seeded order. They
// fit a rule only while its wording and the policy's context are the example's.
func shippedSeeds(source []byte, seed int64) func(record.Spec, record.Rule) []draftSeed {
	var byID map[string][]draftSeed
	example, err := policy.Parse(textfile.File{Text: data.ExamplePolicy})
	if err == nil {
		err = json.Unmarshal(source, &byID)
	}
	if err != nil {
		panic("the example policy or its seeds are invalid: " + err.Error())
	}
	rules, context := example.ByStructure(nil)
	byText := map[string][]draftSeed{}
	for _, r := range rules {
		prompts := byID[r.ID]
		derive.Rand(seed, "shipped", r.ID).Shuffle(len(prompts), func(i, j int) { prompts[i], prompts[j] = prompts[j], prompts[i] })
		byText[r.Text] = prompts
	}
	return func(spec record.Spec, r record.Rule) []draftSeed {
		if spec.Context != context {
			return nil
		}
		return byText[r.Text]
	}
}
