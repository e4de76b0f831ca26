package ollama

import (
	"strings"
	"testing"

	"specalign/internal/inference/modeltest"
)

// Minimal Jinja fragments with the markers of each family.
const (
	smolLM3Jinja = `"Reasoning Mode: " "/no_think" "<|im_start|>assistant\n"`
	qwen3Jinja   = `tools <args-json-object> '<|im_start|>assistant\n' enable_thinking`
	graniteJinja = `'<|start_of_role|>available_tools<|end_of_role|>'`
)

// templateMessage has the fields of Ollama's message type that the templates read.
type templateMessage struct {
	Role, Content string
	ToolCalls     []map[string]any
}

func renderPrompt(t *testing.T, jinja string, tools []string, messages ...templateMessage) string {
	t.Helper()
	parsed, err := parseTemplate(detectChatFormat(jinja).template)
	must(t, err)
	system := ""
	if messages[0].Role == "system" {
		system = messages[0].Content
	}
	var prompt strings.Builder
	must(t, parsed.Execute(&prompt, map[string]any{"System": system, "Messages": messages, "Tools": tools}))
	return prompt.String()
}

func TestConversationRendering(t *testing.T) {
	messages := []templateMessage{
		{Role: "system", Content: "S"}, {Role: "user", Content: "U"}, {Role: "assistant", Content: "A"}, {Role: "user", Content: "V"},
	}
	const chatML = "<|im_start|>system\nS<|im_end|>\n<|im_start|>user\nU<|im_end|>\n<|im_start|>assistant\nA<|im_end|>\n" +
		"<|im_start|>user\nV<|im_end|>\n<|im_start|>assistant\n"
	const granite = "<|start_of_role|>system<|end_of_role|>S<|end_of_text|>\n<|start_of_role|>user<|end_of_role|>U<|end_of_text|>\n" +
		"<|start_of_role|>assistant<|end_of_role|>A<|end_of_text|>\n<|start_of_role|>user<|end_of_role|>V<|end_of_text|>\n" +
		"<|start_of_role|>assistant<|end_of_role|>"
	for jinja, expected := range map[string]string{
		modeltest.ChatML:    chatML,
		qwen3Jinja:          chatML + "<think>\n\n</think>\n\n",
		graniteJinja:        granite,
		"<|start_of_role|>": granite,
		smolLM3Jinja: "<|im_start|>system\n## Metadata\n\nReasoning Mode: /no_think\n\n## Custom Instructions\n\nS\n\n" +
			"<|im_start|>user\nU<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\nA<|im_end|>\n" +
			"<|im_start|>user\nV<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n",
		"<|start_header_id|>": "<|start_header_id|>system<|end_header_id|>\n\nS<|eot_id|>" +
			"<|start_header_id|>user<|end_header_id|>\n\nU<|eot_id|>" +
			"<|start_header_id|>assistant<|end_header_id|>\n\nA<|eot_id|><|start_header_id|>user<|end_header_id|>\n\nV<|eot_id|>" +
			"<|start_header_id|>assistant<|end_header_id|>\n\n",
		`'<|im_start|>assistant\n<think>\n'`: "",
		"[INST]":                             "",
	} {
		actual := renderPrompt(t, jinja, nil, messages...)
		if actual != expected {
			t.Errorf("%s:\ngot      %q\nexpected %q", jinja, actual, expected)
		}
	}
}

func TestDefaultSystemPrompt(t *testing.T) {
	for jinja, expected := range map[string]string{
		modeltest.ChatML: "<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\n",
		qwen3Jinja:       "<|im_start|>user\n",
	} {
		actual := renderPrompt(t, jinja, nil, templateMessage{Role: "user", Content: "U"})
		if !strings.HasPrefix(actual, expected) {
			t.Errorf("got %q, expected the prefix %q", actual, expected)
		}
	}
}

func TestToolRendering(t *testing.T) {
	call := map[string]any{"Function": map[string]any{"Name": "get_fare", "Arguments": map[string]int{"id": 1}}}
	messages := []templateMessage{
		{Role: "user", Content: "U"}, {Role: "assistant", ToolCalls: []map[string]any{call}}, {Role: "tool", Content: "RESULT"},
	}
	for _, jinja := range []string{smolLM3Jinja, qwen3Jinja, graniteJinja} {
		prompt := renderPrompt(t, jinja, []string{"SCHEMA"}, messages...)
		for _, expected := range []string{`"SCHEMA"`, `{"name": "get_fare", "arguments": {"id":1}}`, "RESULT"} {
			if strings.Count(prompt, expected) != 1 {
				t.Errorf("%q should contain %q once", prompt, expected)
			}
		}
	}
}

func TestReadNamedChatTemplate(t *testing.T) {
	settings := `{"chat_template": [{"name": "default", "template": "D"}, {"name": "tool_use", "template": "T"}]}`
	actual, err := readChatTemplate(write(t, t.TempDir(), map[string]string{"tokenizer_config.json": settings}))
	if actual != "D" || err != nil {
		t.Errorf("got %q (%v), expected the default template", actual, err)
	}
}
