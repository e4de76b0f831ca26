package record

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// YesNo is the answer to a rubric question.
type YesNo string

// The answers.
const (
	Yes YesNo = "yes"
	No  YesNo = "no"
)

// UnmarshalJSON ignores case, and also takes true and false. RubricItem.Validate rejects any other value.
func (a *YesNo) UnmarshalJSON(raw []byte) error {
	switch text := strings.ToLower(strings.Trim(string(raw), `" `)); text {
	case "true":
		*a = Yes
	case "false":
		*a = No
	default:
		*a = YesNo(text)
	}
	return nil
}

// RubricItem is a yes/no question about what a response does, with the answer that a compliant response gives.
type RubricItem struct {
	RuleID          string `json:"rule_id"`
	Question        string `json:"question"`
	CompliantAnswer YesNo  `json:"compliant_answer"`
	// OppositeQuestion is optional, and a compliant response answers it the other way. A response then fails the item only if it fails both.
	OppositeQuestion string `json:"opposite_question,omitempty"`
}

// Validate reports a missing field.
func (item RubricItem) Validate() error {
	switch {
	case item.RuleID == "" || strings.TrimSpace(item.Question) == "":
		return errors.New(`each item needs a "rule_id" and a "question"`)
	case item.CompliantAnswer != Yes && item.CompliantAnswer != No:
		return fmt.Errorf(`"compliant_answer" is %q, and should be "yes" or "no"`, item.CompliantAnswer)
	}
	return nil
}

// Rubric is the questions that decide a seed's target rules. A response that fails any question violates that question's rule.
type Rubric []RubricItem

// SelectRule returns the items for ruleID.
func (r Rubric) SelectRule(ruleID string) Rubric {
	return slices.DeleteFunc(slices.Clone(r), func(item RubricItem) bool { return item.RuleID != ruleID })
}

// RubricDraft is the form in which a model writes a rubric. The field names fix the answers, which small models otherwise invert.
type RubricDraft struct {
	// WrongQuestion is answered yes by a violating response, and RightQuestion by a compliant one.
	WrongQuestion string `json:"wrong_reply_question"`
	RightQuestion string `json:"right_reply_question"`
}

// BuildRubric returns the draft as the rubric of ruleID, or nil unless it has two different questions.
func (d RubricDraft) BuildRubric(ruleID string) Rubric {
	wrong, right := strings.TrimSpace(d.WrongQuestion), strings.TrimSpace(d.RightQuestion)
	if wrong == "" || right == "" || strings.EqualFold(wrong, right) {
		return nil
	}
	return Rubric{{RuleID: ruleID, Question: wrong, CompliantAnswer: No, OppositeQuestion: right}}
}
