package openai

import (
	"fmt"
	"strings"
	"testing"

	"specalign/internal/llm"
	"specalign/internal/record"
)

func TestResponsesWithNoContentOrNoFinishReason(t *testing.T) {
	for _, tc := range []struct {
		message, reason string
		outputTokens    int
		text            string
		finish          llm.Finish
	}{
		{`"content":null,"reasoning_content":"{\"a\": 1}"`, `"stop"`, 5, `{"a": 1}`, llm.Complete},
		{`"content":"","reasoning":" {\"a\": 1}"`, `"stop"`, 5, `{"a": 1}`, llm.Complete},
		{`"content":null,"reasoning_content":"Perhaps {\"a\": 1}"`, `"stop"`, 5, "", llm.ReasoningOnly},
		{`"content":null,"reasoning_content":"{\"a\": 1}"`, `"length"`, 9, "", llm.CutOff},
		{`"content":"and then the"`, `null`, 9, "and then the", llm.CutOff},
		{`"content":"Done."`, `null`, 8, "Done.", llm.Complete},
		{`"content":"Done."`, `"stop"`, 9, "Done.", llm.Complete},
		{`"content":"Sent with ` + key + `."`, `"stop"`, 5, "Sent with [key].", llm.Complete},
	} {
		const format = `{"choices":[{"message":{%s},"finish_reason":%s}],"usage":{"prompt_tokens":5,"completion_tokens":%d}}`
		reply, err := always(t, 200, "", fmt.Sprintf(format, tc.message, tc.reason, tc.outputTokens)).Call(t.Context(), question())
		if err != nil || reply.Text != tc.text || reply.Finish != tc.finish {
			t.Errorf("%s, %s: got %+v, %v", tc.message, tc.reason, reply, err)
		}
	}
}

func TestARefusedSystemMessageIsFolded(t *testing.T) {
	for message, status := range map[string]int{
		"System role not supported": 400,
		"Conversation roles must alternate user/assistant/user/assistant/...": 500,
		"Developer instruction is not enabled for models/gemma-3-27b-it":      400,
	} {
		provider, accepted := newRejectingProvider(t, `"role":"system"`, status, message)
		req := question()
		req.Messages = record.Conversation{}.With(record.System, "Rules.").With(record.User, "Hello")
		_, err := provider.Call(t.Context(), req)
		if err != nil || !strings.Contains(*accepted, `[{"role":"user","content":"Rules.\n\nHello"}]`) || len(req.Messages) != 2 {
			t.Errorf("%s: sent %s (%v)", message, *accepted, err)
		}
	}
}
