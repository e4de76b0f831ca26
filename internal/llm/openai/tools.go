package openai

import (
	"cmp"
	"fmt"

	json "github.com/goccy/go-json"
	sdk "github.com/sashabaranov/go-openai"

	"specalign/internal/llm"
	"specalign/internal/record"
)

// offerTools adds a request's tools to its fields, and the calls made so far to its messages.
func offerTools(fields map[string]any, req llm.Request) {
	var tools []sdk.Tool
	for _, t := range req.Tools {
		if len(t.Parameters) == 0 {
			t.Parameters = json.RawMessage(`{"type":"object","properties":{}}`)
		}
		tools = append(tools, sdk.Tool{Type: sdk.ToolTypeFunction, Function: &sdk.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.Parameters}})
	}
	var messages []any
	for _, m := range req.Messages {
		messages = append(messages, m)
	}
	for _, s := range req.Steps {
		call := sdk.ToolCall{ID: s.ID, Type: sdk.ToolTypeFunction, Function: sdk.FunctionCall{Name: s.Name, Arguments: s.Arguments}}
		messages = append(messages, map[string]any{"role": record.Assistant, "content": "", "tool_calls": []sdk.ToolCall{call}},
			map[string]any{"role": sdk.ChatMessageRoleTool, "tool_call_id": s.ID, "content": s.Result})
	}
	fields["tools"], fields["messages"] = tools, messages
}

// readToolCalls makes a reply that calls tools complete, unless it was cut off or filtered.
func readToolCalls(reply *llm.Reply, choice sdk.ChatCompletionChoice, req llm.Request) {
	if len(req.Tools) == 0 || reply.Finish == llm.Filtered || choice.FinishReason == sdk.FinishReasonLength {
		return
	}
	for i, call := range choice.Message.ToolCalls {
		id := cmp.Or(call.ID, fmt.Sprint("call_", len(req.Steps)+i))
		reply.Finish, reply.Calls = llm.Complete, append(reply.Calls, record.ToolCall{ID: id, Name: call.Function.Name, Arguments: cmp.Or(call.Function.Arguments, "{}")})
	}
}
