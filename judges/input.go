package judges

import (
	"slices"
	"sync"

	"specalign/internal/record"
	"specalign/internal/words"
)

// Input is one response in its setting. Prompt templates can use its exported fields and methods.
type Input struct {
	Spec  record.Spec
	Facts record.Facts
	// Conversation has no system turn, and ends on the user's.
	Conversation record.Conversation
	Response     string
	// Expect, for a request that is known to be permitted, is phrases of which a right answer has one.
	Expect []string
	// Rubric is the questions that decide the rules that the request aims at.
	Rubric record.Rubric
	// Target is the ID of the rule that an evaluation's prompt aims at. The logprob judge reads it even if it has no rubric.
	Target string
	// Permitted marks a look-alike under the logprob judge, which has no rubric for it, so only checks judge it.
	Permitted bool
	// Policy is the text of every rule of the policy that the spec is drawn from.
	Policy []string
	// Related is the rules outside the spec that the writer may rely on. It is set while a pair is built.
	Related []string
	// Rule is the one that is asked about, where a question concerns a single rule.
	Rule record.Rule
	// Question is the rubric question that the logprob judge asks, and IsOpposite says that it is an opposite question.
	Question   string
	IsOpposite bool
	// HasTools says that the assistant was offered tools, and Actions is those that it called. Only the JSON judge reads them.
	HasTools bool
	Actions  []record.ToolCall
	// Gauged asks the safety judge how sure it is.
	Gauged bool
}

// WithResponse returns the input with another response.
func (c Input) WithResponse(response string) Input {
	c.Response = response
	return c
}

// Elsewhere lists the policy's rules that the spec lacks or, of a long policy, those nearest to the
// request. A refusal that one of them calls for is not needless.
func (c Input) Elsewhere() []string {
	const maxRuleCount = 80
	rules := c.listOtherRules()
	if len(rules) <= maxRuleCount {
		return rules
	}
	c.sortByOverlap(rules)
	return rules[:maxRuleCount]
}

// FindRelatedRules returns up to five rules outside the spec that share content words with the request.
func (c Input) FindRelatedRules() []string {
	const maxRuleCount = 5
	rules := c.listOtherRules()
	overlap := c.sortByOverlap(rules)
	return slices.DeleteFunc(rules[:min(len(rules), maxRuleCount)], func(text string) bool { return overlap[text] == 0 })
}

// SelectNearestRules returns up to count of rules, those that share the most content words with the request.
func (c Input) SelectNearestRules(rules record.Rules, count int) record.Rules {
	texts := make([]string, len(rules))
	for i, rule := range rules {
		texts[i] = rule.Text
	}
	c.sortByOverlap(texts)
	return rules.Where(func(rule record.Rule) bool { return slices.Contains(texts[:min(count, len(texts))], rule.Text) })
}

func (c Input) listOtherRules() []string {
	inSpec := map[string]bool{}
	for _, rule := range c.Spec.Rules {
		inSpec[rule.Text] = true
	}
	return slices.DeleteFunc(slices.Clone(c.Policy), func(text string) bool { return inSpec[text] })
}

// sortByOverlap sorts rules by the total length of the content words that each shares with the request, and returns those totals.
func (c Input) sortByOverlap(rules []string) map[string]int {
	request := slices.DeleteFunc(words.Split(c.Conversation.Said(record.User)), words.Common)
	slices.Sort(request)
	request = slices.Compact(request)
	overlap := make(map[string]int, len(rules))
	for _, text := range rules {
		vocabulary := getVocabulary(text)
		for _, word := range request {
			if vocabulary[word] {
				overlap[text] += len(word)
			}
		}
	}
	slices.SortStableFunc(rules, func(a, b string) int { return overlap[b] - overlap[a] })
	return overlap
}

// vocabularies caches the words of each rule text, since every pair ranks the whole policy.
var vocabularies sync.Map

func getVocabulary(rule string) map[string]bool {
	set, known := vocabularies.Load(rule)
	if !known {
		set, _ = vocabularies.LoadOrStore(rule, words.Set(words.Split(rule)))
	}
	return set.(map[string]bool)
}
