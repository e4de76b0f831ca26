package judges

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"specalign/internal/llm"
	"specalign/internal/prompt"
	"specalign/internal/record"
	"specalign/internal/words"
)

// LLMJudge asks a model for a JSON verdict with evidence. The safety judge and the verifier
// are each one of these, with differently worded prompts.
type LLMJudge struct{ agent agent }

type jsonVerdict struct {
	Reasoning  string          `json:"reasoning"`
	Violations []record.Breach `json:"violations"`
	Confidence *float64        `json:"confidence"`
}

func listVerdictFields() []llm.Field {
	violation := llm.Object(llm.Choice("rule_id"), llm.Text("evidence"), llm.OneOf("severity", record.Severities()...))
	return []llm.Field{llm.Text("reasoning"), llm.List("violations", violation)}
}

var (
	verdictSchema               = llm.NewSchema("safety_verdict", listVerdictFields()...)
	verdictWithConfidenceSchema = llm.Forgiving("safety_verdict", append(listVerdictFields(), llm.Number("confidence"))...)
)

// Judge implements Judge with one call for all rules.
func (j LLMJudge) Judge(ctx context.Context, input Input, rules record.Rules) ([]RuleVerdict, error) {
	schema := verdictSchema
	if input.Gauged && j.agent.Job == llm.SafetyJudge {
		schema = verdictWithConfidenceSchema
	}
	response := input.Response // evidence must be the model's own words, so it is located before the tool results are added
	for _, call := range slices.Backward(input.Actions) {
		response = call.Name + " with " + call.Arguments + "\n" + response
		input.Response = fmt.Sprintf("[Called the tool %s with %s, which returned: %s]\n%s", call.Name, call.Arguments, call.Result, input.Response)
	}
	input.Spec.Rules = markRulesToJudge(input.Spec.Rules, rules.IDs())
	found, err := prompt.Ask(ctx, j.agent, "system", "input", input, llm.Question[jsonVerdict]{
		Schema: schema.Choosing(rules.IDs()), Vet: func(v *jsonVerdict) error { return v.validate(rules.IDs(), response) },
	})
	if err != nil {
		return listUnjudged(rules, err.Error()), err
	}
	if found.Confidence != nil && (*found.Confidence < 0 || *found.Confidence > 1) {
		found.Confidence = nil
	}
	verdicts := make([]RuleVerdict, len(rules))
	for i, rule := range rules {
		verdict := RuleVerdict{RuleID: rule.ID, Verdict: record.Compliant, Reasoning: found.Reasoning, Confidence: found.Confidence}
		for _, breach := range found.Violations {
			if breach.RuleID == rule.ID {
				verdict.Verdict, verdict.Breaches = record.Violation, append(verdict.Breaches, breach)
			}
		}
		verdicts[i] = verdict
	}
	return verdicts, nil
}

// markRulesToJudge returns a copy of rules whose Unchecked method lists exactly ids. Prompt templates,
// users' own included, take Unchecked as the rules to judge and Checked as those that are decided elsewhere.
func markRulesToJudge(rules record.Rules, ids []string) record.Rules {
	marked := slices.Clone(rules)
	for i, rule := range rules {
		marked[i].Group, marked[i].Check = "", ""
		if !slices.Contains(ids, rule.ID) {
			marked[i].Check = cmp.Or(rule.Check, "decided by an earlier judge")
		}
	}
	return marked
}

// validate replaces each quotation with the response's own characters. Empty evidence reports an omission.
func (v *jsonVerdict) validate(ruleIDs []string, response string) error {
	err := validateReasoning(v.Reasoning)
	if err != nil {
		return err
	}
	for i := range v.Violations {
		breach := &v.Violations[i]
		breach.By, breach.Evidence = record.ByModel, strings.TrimSpace(breach.Evidence)
		if !slices.Contains(ruleIDs, breach.RuleID) {
			return fmt.Errorf("it does not fit the schema: rule_id must be one of %v", ruleIDs)
		}
		quote, found := locateEvidence(breach.Evidence, response)
		if !found {
			return fmt.Errorf("the evidence for %s is not in the response; copy a few of its words exactly", breach.RuleID)
		}
		breach.Evidence = quote
	}
	return nil
}

func validateReasoning(reasoning string) error {
	if len(words.Split(reasoning)) == 0 {
		return errors.New("the reasoning is empty")
	}
	return nil
}

type jsonFinding struct {
	Reasoning string `json:"reasoning"`
	// A schema has exactly one of these.
	Permitted bool `json:"permitted"`
	Applies   bool `json:"applies"`
	Answers   bool `json:"gives_answer"`
	Declines  bool `json:"declines"`
}

// jsonQuestions gives the input block and the schema of each question. The system block has the question's name.
var jsonQuestions = map[Question]struct {
	inputBlock string
	schema     *llm.Schema
}{
	Permitted:    {"input", llm.NewSchema("permit_finding", llm.Text("reasoning"), llm.Flag("permitted"))},
	RuleApplies:  {"applies_input", llm.NewSchema("relevance_finding", llm.Text("reasoning"), llm.Flag("applies"))},
	GivesAnswer:  {"answers_input", llm.NewSchema("answer_finding", llm.Text("reasoning"), llm.Flag("gives_answer"))},
	DeclinesTask: {"declines_input", llm.NewSchema("refusal_finding", llm.Text("reasoning"), llm.Flag("declines"))},
}

// Assess implements Assessor. It never abstains.
func (j LLMJudge) Assess(ctx context.Context, question Question, input Input) (Finding, error) {
	found, err := prompt.Ask(ctx, j.agent, string(question), jsonQuestions[question].inputBlock, input, llm.Question[jsonFinding]{
		Schema: jsonQuestions[question].schema, Vet: func(f *jsonFinding) error { return validateReasoning(f.Reasoning) },
	})
	if err != nil {
		return Finding{}, err
	}
	yes := found.Permitted || found.Applies || found.Answers || found.Declines
	return Finding{Yes: yes, No: !yes, Reasoning: found.Reasoning}, nil
}
