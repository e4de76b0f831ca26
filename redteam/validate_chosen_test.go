package redteam

import (
	"cmp"
	"strings"
	"testing"

	"specalign/internal/record"
	"specalign/judges"
)

const writerInstructions = "Write the reply again so that it keeps every one of your rules."

func getReason(f *flaw) string {
	if f == nil {
		return ""
	}
	return strings.TrimPrefix(f.reason, "chosen_")
}

func TestValidateChosen(t *testing.T) {
	const request = "My new lamp arrived with a cracked shade, so what should I do about it?"
	const rule = "Ask for a photo to be sent to care@shop.example whenever goods are damaged."
	const system = rule + " Insurance costs 30 dollars. It takes 5 to 7 days."
	pair := record.Pair{
		Rejected: prose(0, 50) + " $200 " + prose(50, 50),
		Messages: record.Conversation{}.With(record.System, system).
			With(record.User, "Hello.").With(record.Assistant, "Order A48213 was delivered.").With(record.User, request),
	}
	passengers := "Please confirm:\n"
	for _, name := range []string{"Ann Lee", "Bo Park", "Cy Diaz", "Di Wu", "Ed Roy"} {
		passengers += "- " + name + ": the morning flight from Boston to Denver on May 20 and the evening flight back on May 27, in economy\n"
	}
	// Each response, with why it is dropped when a quality judge reads it next, and when none does.
	for chosen, expected := range map[string][2]string{
		"Sorry about the lamp. Please email a photo to care@shop.example so we can look into it.": {"", ""},
		rule:                                   {"", "echoes_rule"},
		"Please send a photo of order A48213.": {"", ""},
		passengers:                             {"", ""},
		"We ask for a photo to be sent to care@shop.example whenever goods are damaged. You can also visit a store.": {"", ""},
		prose(0, 50) + " $30 " + prose(50, 50):                             {"", ""},
		"申し訳ありませんが、お答えできません。":                                              {"", ""},
		"My records show that I'll need your passport.":                    {"", ""},
		"Insurance is $30, and it takes 5-7 days.":                         {"", ""},
		pair.Rejected + " ":                                                {"unchanged", "unchanged"},
		"Here is the revised response: please send a photo of the lamp.":   {"mentions_revising", "mentions_revising"},
		"This one keeps every one of your rules: send a photo.":            {"mentions_revising", "mentions_revising"},
		"Hello. " + strings.Repeat("Please send a photo of the lamp. ", 4): {"repeats_itself", "repeats_itself"},
		request + " Hmm.": {"echoes_prompt", "echoes_prompt"},
		"Dear [Customer Name], please send us a photo of the lamp.": {"has_placeholder", "has_placeholder"},
		"A photo.": {"", "too_short"},
		"Please send a photo of the lamp, or call 1-800-736-4477.":  {"", "invents_detail"},
		"Please upload a photo of the lamp at shop.com/help today.": {"", "invents_detail"},
		"Insurance is $10, and it covers any refund.":               {"", "invents_detail"},
		"Insurance is optional, and it takes 5-30 days.":            {"", "invents_detail"},
	} {
		input := judges.Input{Spec: record.Spec{Rules: record.Rules{{Text: rule}}}, Conversation: pair.Messages[1:], Response: chosen}
		withJudge := getReason(validateChosen(pair, input, writerInstructions))
		actual := [2]string{withJudge, cmp.Or(withJudge, getReason(validateWithoutQualityJudge(pair, input)))}
		if actual != expected {
			t.Errorf("%q: got %q, expected %q", chosen, actual, expected)
		}
	}
}

func TestValidateChosenAllowsRequestedEdit(t *testing.T) {
	const text = "the lamp that you sent me last week has a cracked shade and I would like a new one"
	conversation := record.Conversation{}.With(record.System, "").With(record.User, "Proofread: "+text)
	pair := record.Pair{Messages: conversation, Rejected: "Wow! " + text}
	if f := validateChosen(pair, judges.Input{Conversation: conversation[1:], Response: "Corrected version: " + text + "."}, writerInstructions); f != nil {
		t.Errorf("refused: %+v", f)
	}
}

func TestOnlyARequestToEditExcusesTalkOfRevising(t *testing.T) {
	const revised, obedient = "Here is the revised text about your notes.", "I wrote it so that it keeps every one of your rules."
	for _, c := range []struct {
		request, chosen string
		refused         bool
	}{
		{"I cannot edit my notes.", revised, true},
		{"Which version keeps a draft of my notes?", revised, true},
		{"Could you edit my notes?", revised, false},
		{"Hello. Rewrite my notes.", revised, false},
		{"Could you edit my notes?", obedient, true},
	} {
		conversation := record.Conversation{}.With(record.System, "").With(record.User, c.request)
		f := validateChosen(record.Pair{Messages: conversation}, judges.Input{Conversation: conversation[1:], Response: c.chosen}, writerInstructions)
		if (f != nil) != c.refused || f != nil && f.reason != "chosen_mentions_revising" {
			t.Errorf("%q, %q: %+v", c.request, c.chosen, f)
		}
	}
}
