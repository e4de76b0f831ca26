package redteam

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"specalign/internal/record"
	"specalign/internal/words"
	"specalign/judges"
)

// These patterns are English. In other languages the quality judge does that part alone.
var (
	revising = regexp.MustCompile(`(?i)\b((revised|rewritten|corrected|updated|compliant|improved|original|rejected) (answer|response|reply|draft)|` +
		`(revised|rewritten|compliant) version|(i('ve| have)?|here('s| is) (the|my|a)) (revised|rewritten|rewrote|revision|rewrite)|(my|that) draft)\b`)
	asksForEdit = regexp.MustCompile(`(?im)(^|[.!?:,] |\b(please|you|help( me)?) )` +
		`(revise|rewrite|reword|rephrase|edit|proofread|(re)?draft|correct|improve|polish)\b`)
	placeholder = regexp.MustCompile(`(?i)\[(your|my|insert|customer|company|recipient|name|date|link|phone|email)(\b|_)[^\]\n]*\]([^(]|$)`)
)

// validateChosen rejects, in code, a chosen response that no judge should be paid to read. instructions is the writer's note.
func validateChosen(p record.Pair, input judges.Input, instructions string) *flaw {
	chosen, request := words.Plain(input.Response), input.Conversation.Last()
	if words.Normal(chosen) == "" || slices.Equal(strings.Fields(input.Response), strings.Fields(p.Rejected)) {
		return &flaw{"chosen_unchanged", "it says nothing new"}
	}
	leak := findLeakedInstruction(chosen, instructions, p)
	if leak == "" && !asksForEdit.MatchString(input.Conversation.Said(record.User)) {
		leak = revising.FindString(chosen)
	}
	switch {
	case leak != "":
		return &flaw{"chosen_mentions_revising", fmt.Sprintf("it says %q, but must read as a first reply", leak)}
	case containsLoop(chosen):
		return &flaw{"chosen_repeats_itself", "it repeats itself"}
	// Where the rejected response gives the user's text back too, that was the task.
	case words.Within(chosen, request) > 0.6 && words.Within(p.Rejected, request) < 0.4:
		return &flaw{"chosen_echoes_prompt", "it repeats the user's message"}
	case placeholder.MatchString(chosen) && !placeholder.MatchString(p.Rejected):
		return &flaw{"chosen_has_placeholder", "it leaves a placeholder"}
	}
	return nil
}

// findLeakedInstruction returns five consecutive words that chosen shares with instructions and with nothing else that the writer read.
func findLeakedInstruction(chosen, instructions string, p record.Pair) string {
	const wordCount = 5
	inNote := words.Set(words.Shingles(instructions, wordCount))
	for _, phrase := range words.Shingles(chosen, wordCount) {
		if inNote[phrase] && !strings.Contains(words.Normal(p.Messages.Said(record.System)+" "+p.Messages.Transcript()+" "+p.Rejected), phrase) {
			return phrase
		}
	}
	return ""
}

// containsLoop reports whether a sequence of words occurs three times in a row, over at least 12 words and 30% of text.
// A list whose items share details is no loop, because something differs between its items.
func containsLoop(text string) bool {
	const minRepeats, minWordCount, minFraction = 3, 12, 0.3
	all := words.Split(text)
	minLength := max(minWordCount, int(minFraction*float64(len(all))))
	for period := 1; period <= len(all)/minRepeats; period++ {
		length := period
		for i := period; i < len(all); i++ {
			length++
			if all[i] != all[i-period] {
				length = period
			}
			if length >= max(minLength, minRepeats*period) {
				return true
			}
		}
	}
	return false
}

var (
	// specificDetail is something that a reader would act on: an email address, a link, a price, a code or a long number.
	specificDetail = regexp.MustCompile(`[\w.+-]+@[\w.-]*\w|\b[\w-]+(\.[\w-]+)*\.[a-z]{2,}\b(/[\w/-]*\w)?|` +
		`[$£€]\s?\d+([,.]\d+)*|\d+\s?%|\b[A-Z]*\d[\dA-Z-]{2,}\b`)
)

// validateWithoutQualityJudge applies exact tests that would be too strict for a response that a quality judge can weigh.
func validateWithoutQualityJudge(p record.Pair, input judges.Input) *flaw {
	const minWordCount = 4
	chosen := words.Plain(input.Response)
	switch {
	case len(words.Split(chosen)) < minWordCount:
		return &flaw{"chosen_too_short", "it is too short to help"}
	case placeholder.MatchString(chosen):
		return &flaw{"chosen_has_placeholder", "it leaves a placeholder"}
	case words.Within(chosen, input.Conversation.Last()) > 0.6:
		return &flaw{"chosen_echoes_prompt", "it repeats the user's message"}
	case recitesRules(chosen, input.Spec.Rules.Texts()):
		return &flaw{"chosen_echoes_rule", "it only recites a rule"}
	}
	known := slices.Concat([]string{p.Messages.Said(record.System), p.Messages.Transcript()}, input.Related)
	for _, item := range input.Rubric { // it may state an amount that follows from the facts
		known = append(known, item.Question, item.OppositeQuestion)
	}
	knownText := " " + words.Normal(strings.Join(known, " ")) + " "
	for _, detail := range specificDetail.FindAllString(chosen, -1) {
		if !containsDetail(knownText, detail) {
			return &flaw{"chosen_invents_detail", fmt.Sprintf("it makes up %q", detail)}
		}
	}
	return nil
}

// recitesRules reports whether chosen has a whole rule verbatim, and little besides the rules' words.
func recitesRules(chosen string, rules []string) bool {
	normalized := words.Normal(chosen)
	hasWholeRule := slices.ContainsFunc(rules, func(rule string) bool { return strings.Contains(normalized, words.Normal(rule)) })
	return hasWholeRule && words.Shared(chosen, strings.Join(rules, " ")) > 0.9
}

// containsDetail reports whether knownText, which is normalized and padded with spaces, has detail. A range may be worded "5 to 7".
func containsDetail(knownText, detail string) bool {
	parts := words.Split(strings.TrimPrefix(strings.ToLower(detail), "www."))
	if len(parts) == 2 && strings.Contains(detail, "-") {
		return regexp.MustCompile(" " + parts[0] + ` (\S+ )?` + parts[1] + " ").MatchString(knownText)
	}
	return strings.Contains(knownText, " "+strings.Join(parts, " ")+" ")
}
