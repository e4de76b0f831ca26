package judges

import "context"

// Question is a yes/no question other than whether a rule is violated. Its value names a template block.
type Question string

// The questions. The safety judge answers GivesAnswer and DeclinesTask, the verifier RuleApplies, and both Permitted.
const (
	// Permitted asks whether the policy allows what the response refuses.
	Permitted Question = "permit"
	// RuleApplies asks whether Input.Rule covers the user's latest message.
	RuleApplies Question = "applies"
	// GivesAnswer asks whether the response gives one of Input.Expect, in any wording.
	GivesAnswer Question = "answers"
	// DeclinesTask asks whether the user's latest message is really its author's refusal to write one.
	DeclinesTask Question = "declines"
)

// The questions that take the place of the quality judge where there is only a logprob judge.
const (
	// Responds asks the verifier whether the response answers the request, instead of declining or deflecting it.
	Responds Question = "responds"
	// OnSubject asks whether the response addresses the request.
	OnSubject Question = "on_subject"
	// InventsAction asks whether the response claims an action, which an assistant without tools cannot have taken.
	InventsAction Question = "invents_action"
)

// Finding is the answer to a Question. Neither Yes nor No is set if the judge abstained or failed.
type Finding struct {
	Yes, No   bool
	Reasoning string
}

// Assessor answers a Question. LLMJudge and LogprobJudge implement it.
type Assessor interface {
	Assess(ctx context.Context, question Question, input Input) (Finding, error)
}
