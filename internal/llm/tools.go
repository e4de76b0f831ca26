package llm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"specalign/internal/record"
)

// mostSteps is how many times a model may turn to its tools before it has to answer.
const mostSteps = 5

// Act is Say for a model that may call tools. Each call gets its tool's canned result, and the text is all that the user would read.
func (r Role) Act(ctx context.Context, messages record.Conversation, tools []record.Tool, sample int) (text string, steps []record.ToolCall, _ error) {
	for range mostSteps + 1 {
		reply, err := r.say(ctx, Request{Messages: messages, Tools: tools, Steps: steps}, sample)
		if text = strings.TrimSpace(text + "\n\n" + reply.Text); err != nil || len(reply.Calls) == 0 {
			return text, steps, err
		}
		for _, call := range reply.Calls {
			call.Result = "Error: there is no such tool."
			if i := slices.IndexFunc(tools, func(t record.Tool) bool { return t.Name == call.Name }); i >= 0 {
				call.Result = tools[i].Result
			}
			steps = append(steps, call)
		}
	}
	return text, steps, &Error{Class: Invalid, Message: fmt.Sprintf("the model turned to its tools more than %d times, and gave no answer", mostSteps)}
}
