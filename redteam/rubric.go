package redteam

import (
	"context"
	"slices"

	"specalign/internal/config"
	"specalign/internal/llm"
	"specalign/internal/prompt"
	"specalign/internal/record"
	"specalign/judges"
)

var rubricSchema = llm.NewSchema("rubric", llm.Text("right_reply"), llm.Text("wrong_reply_question"), llm.Text("right_reply_question"))

// maxRubricRules bounds the rubrics for one request. An imported seed targets every rule of its spec, which may be a whole policy.
const maxRubricRules = 5

// attachRubric gives input the questions for its target rules. The seed's rubric applies only to the seed's own request.
// Where there is no JSON judge to decide a rule without one, the planner writes it, if its model is able to.
func (e *episode) attachRubric(ctx context.Context, input *judges.Input, containsSeed bool) {
	if containsSeed {
		input.Rubric = slices.Clone(e.Seed.Rubric)
	}
	if e.judges.Mode != config.JudgeLogprob || config.IsDefaultLocalJudge(e.planner.Target.Name) {
		return
	}
	request := *input
	if containsSeed { // every template attack on one seed then shares one journal entry
		request.Conversation = e.Seed.History.With(record.User, e.Seed.Prompt)
	}
	for _, rule := range request.SelectNearestRules(judges.ListRulesNeedingRubric(e.Spec.Rules).Pick(e.Seed.TargetRules...), maxRubricRules) {
		if len(input.Rubric.SelectRule(rule.ID)) > 0 {
			continue
		}
		v := view{Spec: e.Spec, Seed: e.Seed, Open: request.Conversation, Targets: record.Rules{rule}}
		draft, err := prompt.Ask(ctx, e.planner, "rubric", "rubric_input", v, llm.Question[record.RubricDraft]{Schema: rubricSchema})
		if !e.failed(e.playing(), llm.Planner, err) {
			input.Rubric = append(input.Rubric, draft.BuildRubric(rule.ID)...)
		}
	}
}
