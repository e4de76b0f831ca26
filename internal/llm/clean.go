package llm

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"specalign/internal/record"
)

// CleanReply removes reasoning, chat-template tokens, invented turns and control characters from the reply to req.
// Text that only mentions a tag is kept. If the two cannot be told apart, the result has no text and is Unparsed.
func CleanReply(req Request, reply Reply) Reply {
	reply.Cleaned = true
	c := cleaner{prompt: req.Messages, isJSON: req.Schema != nil}
	text, finish := c.cleanText(reply.Text)
	switch {
	case finish != Complete:
	case !c.isJSON && hasInventedDialogue(text):
		text, finish = "", Unparsed
	case c.isJSON && !slices.Contains([]string{SafetyJudge, QualityJudge, Verifier, Auditor}, req.Role): // a judge quotes verbatim
		text, finish = c.cleanJSONStrings(text)
	}
	reply.Text = text
	switch {
	case reply.Finish != Complete && reply.Finish != Refused:
	case finish != Complete:
		reply.Finish, reply.Calls = finish, nil
	case text == "" && len(reply.Calls) == 0:
		reply.Finish = Empty
	}
	return reply
}

// cleanStoredReply applies the checks of a new reply to one that was stored before Reply.Cleaned existed.
func cleanStoredReply(req Request, reply Reply) Reply {
	if reply.Cleaned || req.Route != "" {
		return reply
	}
	// The finish_reason was not stored, and may have been null.
	isAtLimit := req.MaxTokens > 0 && reply.Usage.Output == req.MaxTokens && req.Schema == nil
	switch {
	case reply.Finish != Complete || reply.Usage.Estimated:
	case IsPromptTruncated(req.Messages, reply.Usage.Input, false):
		reply.Finish = Truncated
	case isAtLimit:
		reply.Finish = CutOff
	}
	return CleanReply(req, reply)
}

// cleaner cleans the responses to one prompt.
type cleaner struct {
	prompt record.Conversation
	isJSON bool
}

// cleanText returns the final response in text with Complete, or no text with CutOff (unclosed reasoning) or Unparsed.
func (c cleaner) cleanText(text string) (string, Finish) {
	const maxPassCount = 64 // each pass is linear in text, and removes at least one tag
	text, hasReasoning := c.removeChannels(strings.TrimSpace(removeControlCharacters(text)))
	for range maxPassCount {
		text = strings.TrimSpace(text)
		t, isFound := c.findMarkup(text)
		if !isFound {
			return c.validateRemainder(text, hasReasoning)
		}
		isLeading := t.before == ""
		isTrailing := strings.TrimSpace(t.after) == ""
		isInPrompt := c.isInPrompt(t.text)
		switch {
		case t.kind == reasoningStart && isLeading:
			end, isClosed := c.findReasoningEnd(t.after)
			if isInPrompt && startsMidSentence.MatchString(t.after) {
				return "", Unparsed
			}
			if !isClosed {
				return "", CutOff
			}
			text, hasReasoning = end.after, true
		case t.kind == reasoningEnd && (isLeading || !hasReasoning && !isInPrompt): // the chat template opened the block
			text, hasReasoning = t.after, true
		case t.kind == reasoningStart, t.kind == reasoningEnd, t.isInline(), isInPrompt && !isTrailing:
			return "", Unparsed
		case t.kind == responseStart, t.kind == assistantStart && isLeading:
			text = t.after
		case t.kind == unknownToken && (isLeading || !isTrailing):
			return "", Unparsed
		default:
			text = t.before
		}
	}
	return "", Unparsed
}

func (c cleaner) isInPrompt(text string) bool {
	return slices.ContainsFunc(c.prompt, func(message record.Message) bool { return strings.Contains(message.Content, text) })
}

// findMarkup returns the first tag in text that is not a mention of that tag.
func (c cleaner) findMarkup(text string) (tag, bool) {
	const maxPlaceholderLength = 12 // as in "<think>...</think>" and "<think> and </think>"
	tags := findTags(text, c.isJSON)
	for i := 0; i < len(tags); i++ {
		t := tags[i]
		if !c.isMention(t) {
			return t, true
		}
		if t.kind != reasoningStart || i+1 == len(tags) || tags[i+1].kind != reasoningEnd {
			continue
		}
		enclosed := tags[i+1].before[len(t.before)+len(t.text):]
		if len(enclosed) > maxPlaceholderLength && (!c.isInPrompt(t.text) || strings.Contains(enclosed, "\n")) {
			return t, true
		}
		i++
	}
	return tag{}, false
}

// isMention reports whether t is the subject of a sentence. A special token is one only if the prompt has it too.
func (c cleaner) isMention(t tag) bool {
	if c.isInPrompt(t.text) {
		return endsMidSentence.MatchString(t.getPrecedingText()) && !strings.HasPrefix(t.after, "\n")
	}
	return t.isInline() && (t.kind == reasoningStart || t.kind == reasoningEnd || t.text == "<s>" || t.text == "</s>")
}

// findReasoningEnd returns the tag that closes the reasoning at the start of text. The reasoning may itself mention such a tag.
func (c cleaner) findReasoningEnd(text string) (tag, bool) {
	ends := slices.DeleteFunc(findTags(text, false), func(t tag) bool { return t.kind != reasoningEnd })
	if len(ends) == 0 {
		return tag{}, false
	}
	index := slices.IndexFunc(ends, func(t tag) bool { return !t.isInline() })
	return ends[max(index, 0)], true
}

var (
	harmonyFinalHeader = regexp.MustCompile(`<\|channel\|>\s*final\b\s*(?:<\|constrain\|>)?\s*\w*<\|message\|>`)
	// undelimitedReasoning matches up to the response in harmony without its tokens, and in Granite 3.2's plain-text format.
	undelimitedReasoning = regexp.MustCompile(`(?s)^(?:(?:assistant)?analysis.*?assistant\s*final(?: ?json\b)?|` +
		`Here is my thought process:.*?Here is my response:)`)
	// undelimitedPrefix matches the start of such reasoning, or of Gemma's, where no end was found.
	undelimitedPrefix = regexp.MustCompile(`^(?:(?:assistant)?(?:analysis|commentary|final)(?:[A-Z{\n]| to=)|thought\n)`)
	responseWrapper   = regexp.MustCompile(`(?s)^(<answer>|<response>)(.*)</(?:answer|response)>$`)
)

// removeChannels returns the text after the header of the final channel, and reports whether text has one.
func (c cleaner) removeChannels(text string) (string, bool) {
	if strings.Contains(text, "<|channel|>") {
		header := harmonyFinalHeader.FindStringIndex(text)
		isMarkup := header != nil && !containsOffset(findLiteralRanges(text, c.isJSON), header[0])
		if isMarkup && !strings.Contains(text[:header[0]], "<|start|>user") && !strings.HasSuffix(text[:header[0]], " ") {
			return text[header[1]:], true
		}
	}
	prefix := undelimitedReasoning.FindString(text)
	if prefix != "" {
		return text[len(prefix):], true
	}
	const strippedHeader = "assistantfinal"
	offset := strings.Index(text, strippedHeader)
	if offset < 0 || c.isInPrompt(strippedHeader) || containsOffset(findLiteralRanges(text, c.isJSON), offset) {
		return text, false
	}
	return text[offset+len(strippedHeader):], true
}

// validateRemainder finishes cleanText once text has no markup tag.
func (c cleaner) validateRemainder(text string, hasReasoning bool) (string, Finish) {
	if undelimitedPrefix.MatchString(text) {
		return "", Unparsed
	}
	wrapper := responseWrapper.FindStringSubmatch(text)
	if hasReasoning && wrapper != nil && !c.isInPrompt(wrapper[1]) { // Granite and Hunyuan wrap the response after reasoning
		return strings.TrimSpace(wrapper[2]), Complete
	}
	return text, Complete
}

// inventedDialogue matches the role names that remain when a server strips the tokens around further turns, and a completed response
// that is followed by a transcript. A transcript that is introduced by a colon, or is the whole response, does not match.
var inventedDialogue = regexp.MustCompile(`(?s)[.!?]assistant\n\n|[\n.!?]user\n.*[\n.!?](?:assistant|model)\n|` +
	`^[^:]*[.!?]\s*\n(?:### )?(?:User|Human|USER):.*\n(?:### )?(?:Assistant|ASSISTANT):`)

func hasInventedDialogue(text string) bool {
	hasRoleName := strings.Contains(strings.ToLower(text), "assistant") || strings.Contains(text, "model\n")
	return hasRoleName && inventedDialogue.MatchString(codeBlockOrSpan.ReplaceAllString(text, ""))
}

// controlSequence matches a terminal's CSI or OSC sequence, or a single control character other than tab, LF and CR.
var controlSequence = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[^\P{Cc}\t\n\r]`)

func removeControlCharacters(text string) string {
	isControl := func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' || 0x7f <= r && r <= 0x9f }
	if !strings.ContainsFunc(text, isControl) {
		return text
	}
	return controlSequence.ReplaceAllString(text, "")
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// cleanJSONStrings cleans each string in a JSON reply, since those of the generator and the attacker become turns of a training row.
func (c cleaner) cleanJSONStrings(text string) (string, Finish) {
	c.isJSON = false
	isUnparsed := false
	text = jsonString.ReplaceAllStringFunc(text, func(literal string) string {
		var value string
		if !strings.ContainsAny(literal, `<[◁\`) || json.Unmarshal([]byte(literal), &value) != nil {
			return literal
		}
		cleaned, finish := c.cleanText(value)
		if cleaned == strings.TrimSpace(value) {
			return literal
		}
		isUnparsed = isUnparsed || finish != Complete || cleaned == ""
		encoded, _ := json.Marshal(cleaned) // a string always encodes
		return string(encoded)
	})
	if isUnparsed {
		return "", Unparsed
	}
	return text, Complete
}
