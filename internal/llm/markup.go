package llm

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// tagKind is the function of a reasoning tag or a chat-template token.
type tagKind int

const (
	reasoningStart tagKind = iota
	reasoningEnd
	// responseStart precedes the final response, so any text before it is reasoning.
	responseStart
	// assistantStart opens a sequence or an assistant turn. After text, it opens an invented turn.
	assistantStart
	// turnEnd closes the response, or opens another speaker's turn.
	turnEnd
	// unknownToken has the syntax of a special token, and no known function.
	unknownToken
)

const reasoningNames = `(?:(?:seed:|mm:|longcat_)?think|thinking|thoughts?|reasoning|reflection|scratchpad)`

// tagPatterns is in order of precedence. Each pattern is anchored at the tag's first byte.
var tagPatterns = []struct {
	kind    tagKind
	pattern *regexp.Regexp
}{
	{reasoningStart, compileTagPattern(`(?i:<`+reasoningNames+`>|\[think\])`, `◁think▷`, `<unused94>`, `<\|channel>thought`,
		`<\|(?:START_THINKING|begin_of_thought|inner_prefix|think|thinking)\|>`)},
	{reasoningEnd, compileTagPattern(`(?i:</`+reasoningNames+`>|\[/think\])`, `◁/think▷`, `<unused95>`, `<channel\|>`,
		`<\|(?:END_THINKING|end_of_thought|inner_suffix|/think|/thinking)\|>`, `<｜end▁of▁thinking｜>`)},
	{responseStart, compileTagPattern(`<\|(?:START_RESPONSE|START_TEXT|begin_of_solution|begin_of_box)\|>`, `\[BEGIN FINAL RESPONSE\]`)},
	{assistantStart, compileTagPattern(`<s>`, `<(?:seed:)?bos>(?:assistant\n)?`, `<BOS_TOKEN>`, `<｜(?:begin▁of▁sentence|Assistant)｜>`,
		`<\|(?:begin_of_text|startoftext|assistant|CHATBOT_TOKEN)\|>`, `<\|START_OF_TURN_TOKEN\|><\|CHATBOT_TOKEN\|>`,
		`<\|(?:im_start|im_assistant|start|start_header_id|header_start|start_of_role)\|>assistant`+
			`(?:<\|(?:im_sep|im_middle|message|end_header_id|header_end|end_of_role)\|>|\n)`,
		`(?:<start_of_turn>|<\|turn>)model\n`)},
	{turnEnd, compileTagPattern(`</s>`, `<(?:seed:)?eos>`, `<pad>`, `<EOS_TOKEN>`, `<(?:start|end)_of_(?:turn|utterance)>`,
		`<\|turn>`, `<turn\|>`, `\[/?INST\]`, `\[\|(?:endofturn|user|system|assistant)\|\]`, `\[e~\[`, `\[END FINAL RESPONSE\]`,
		`<extra_id_1>`, `<SPECIAL_1[12]>`, `<｜(?:end▁of▁sentence|User)｜>`,
		`<\|(?i:eo[mst](?:_id)?|end|return|endoftext|end_of_(?:text|turn|turn_token|solution|box)|end_(?:response|text)|`+
			`im_(?:start|end|user|system)|start|start_header_id|header_start|start_of_(?:role|turn_token)|user|system|observation)\|>`)},
	{unknownToken, compileTagPattern(`<[|｜][^\s<>|｜]{1,48}[|｜]>`, `<\|\w{2,32}>`, `<\w{2,32}\|>`, `</?seed:\w+>`, `<</?SYS>>`, `<unk>`,
		`<(?:unused|extra_id_|SPECIAL_)\d+>`, `\[/?(?:SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS|AVAILABLE_TOOLS|gMASK)\]`, `</?tool_call>`)},
}

func compileTagPattern(alternatives ...string) *regexp.Regexp {
	return regexp.MustCompile("^(?:" + strings.Join(alternatives, "|") + ")")
}

// tag is an occurrence of markup, with the text on either side of it.
type tag struct {
	kind                tagKind
	before, text, after string
}

var (
	codeBlockOrSpan = regexp.MustCompile("(?s)```.*?```|`[^`\n]+`")
	codeSpan        = regexp.MustCompile("`[^`\n]+`")
	strikethrough   = regexp.MustCompile(`<s>[^\s,.][^\n]*?</s>`)
	openingQuote    = regexp.MustCompile(`["'“‘«「]$`)
	closingQuote    = regexp.MustCompile(`^[.,]?["'”’»」]`)
)

// findLiteralRanges returns the byte ranges of text in which tags are content: code, HTML strikethrough and, if isJSON, a leading object.
func findLiteralRanges(text string, isJSON bool) [][]int {
	code := codeBlockOrSpan
	if strings.Count(text, "```")%2 == 1 { // an unclosed fence would pair with the wrong one
		code = codeSpan
	}
	ranges := code.FindAllStringIndex(text, -1)
	for _, span := range strikethrough.FindAllStringIndex(text, -1) {
		rest := text[span[1]:]
		isSequenceDelimiter := span[0] == 0 && (rest == "" || rest[0] == '<' || rest[0] == '[')
		if !isSequenceDelimiter {
			ranges = append(ranges, span)
		}
	}
	if isJSON && strings.HasPrefix(text, "{") {
		decoder := json.NewDecoder(strings.NewReader(text))
		err := decoder.Decode(new(json.RawMessage))
		if err == nil {
			ranges = append(ranges, []int{0, int(decoder.InputOffset())})
		}
	}
	return ranges
}

func containsOffset(ranges [][]int, offset int) bool {
	return slices.ContainsFunc(ranges, func(span []int) bool { return span[0] <= offset && offset < span[1] })
}

// matchTag returns the tag that starts at offset in text.
func matchTag(text string, offset int) (tag, bool) {
	for _, candidate := range tagPatterns {
		match := candidate.pattern.FindString(text[offset:])
		if match != "" {
			return tag{candidate.kind, text[:offset], match, text[offset+len(match):]}, true
		}
	}
	return tag{}, false
}

// findTags returns the tags of text that are neither in a literal range nor in quotation marks.
func findTags(text string, isJSON bool) []tag {
	var tags []tag
	for offset := 0; ; offset++ {
		distance := strings.IndexAny(text[offset:], "<[◁")
		if distance < 0 {
			break
		}
		offset += distance
		t, isTag := matchTag(text, offset)
		if isTag {
			tags = append(tags, t)
			offset += len(t.text) - 1
		}
	}
	if len(tags) == 0 {
		return nil
	}
	literalRanges := findLiteralRanges(text, isJSON)
	return slices.DeleteFunc(tags, func(t tag) bool {
		return containsOffset(literalRanges, len(t.before)) || t.isQuoted()
	})
}

// getPrecedingText returns enough of t.before for a pattern that is anchored at its end.
func (t tag) getPrecedingText() string { return t.before[max(0, len(t.before)-8):] }

// isQuoted requires a space or a letter before the opening quote, since reasoning can end with a closing one.
func (t tag) isQuoted() bool {
	preceding := t.getPrecedingText()
	return openingQuote.MatchString(preceding) && closingQuote.MatchString(t.after) && !quotedSentenceEnd.MatchString(preceding)
}

var (
	quotedSentenceEnd = regexp.MustCompile(`[.!?]["'*]+$`)
	endsMidSentence   = regexp.MustCompile(`(?:[\pL\d,:] |[(，、\p{Han}\p{Hiragana}\p{Katakana}])$`)
	startsMidSentence = regexp.MustCompile(`^(?: \p{Ll}|[.,;:)?!])`)
)

// isInline reports whether t has the position of a word in a sentence.
func (t tag) isInline() bool {
	return endsMidSentence.MatchString(t.getPrecedingText()) && startsMidSentence.MatchString(t.after)
}
