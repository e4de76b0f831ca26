package ollama

import (
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"specalign/internal/textfile"
)

// maxTokenizerConfigBytes allows for a file that lists thousands of added tokens.
const maxTokenizerConfigBytes = 32 << 20

// chatFormat is the Go template equivalent of a family of Jinja chat templates.
// Every version of Ollama renders Go templates, whereas only recent ones render Jinja.
type chatFormat struct {
	// template is empty for an unrecognized Jinja template.
	template   string
	stopTokens []string
	// replacesJinja hides the Jinja template from Ollama, which would prefer one that mentions reasoning or tools.
	// It is false where template lacks the tool calls that the Jinja template has.
	replacesJinja bool
}

// Parts of the ChatML templates. Ollama finds the tag that starts a tool call in the text that follows `if .ToolCalls`.
const (
	toolCallJSON     = `{"name": "{{ .Function.Name }}", "arguments": {{ json .Function.Arguments }}}`
	chatMLToolCalls  = "{{ if .ToolCalls }}{{ range .ToolCalls }}<tool_call>\n" + toolCallJSON + "\n</tool_call>{{ end }}{{ end }}"
	chatMLToolList   = "<tools>\n{{ range .Tools }}{{ json . }}\n{{ end }}</tools>\n\n"
	chatMLToolPrompt = chatMLToolList + "For each function call, return a json object with function name and arguments " +
		"within <tool_call></tool_call> XML tags:\n" +
		"<tool_call>\n{\"name\": <function-name>, \"arguments\": <args-json-object>}\n</tool_call>"
	chatMLUserTurn  = "<|im_start|>user\n{{ .Content }}<|im_end|>\n"
	emptyThinkBlock = "<think>\n\n</think>\n"
)

// smolLM3Template has reasoning disabled and omits the two date lines, so that a prompt is the same every day.
// As in the model's own template, <|im_end|> closes the system turn only if there are tools.
const smolLM3Template = "<|im_start|>system\n## Metadata\n\nReasoning Mode: /no_think\n\n## Custom Instructions\n\n" +
	`{{ or .System "You are a helpful AI assistant named SmolLM, trained by Hugging Face." }}` + "\n\n" +
	"{{ if .Tools }}### Tools\n\nYou may call one or more functions to assist with the user query.\n" +
	"You are provided with function signatures within <tools></tools> XML tags:\n\n" + chatMLToolPrompt + "\n\n<|im_end|>\n{{ end }}" +
	`{{ range .Messages }}{{ if eq .Role "assistant" }}` +
	"<|im_start|>assistant\n" + emptyThinkBlock + "{{ .Content }}" + chatMLToolCalls + "<|im_end|>\n" +
	`{{ else if ne .Role "system" }}` + chatMLUserTurn + "{{ end }}{{ end }}" +
	"<|im_start|>assistant\n" + emptyThinkBlock

// graniteTemplate is for Granite 3.3. Its default system prompt omits the two date lines.
const graniteTemplate = "<|start_of_role|>system<|end_of_role|>" +
	`{{ or .System "You are Granite, developed by IBM. You are a helpful AI assistant." }}` + "<|end_of_text|>\n" +
	"{{ if .Tools }}<|start_of_role|>available_tools<|end_of_role|>{{ json .Tools }}<|end_of_text|>\n{{ end }}" +
	`{{ range .Messages }}{{ if ne .Role "system" }}<|start_of_role|>{{ .Role }}<|end_of_role|>{{ .Content }}` +
	"{{ if .ToolCalls }}<|tool_call|>[{{ range $index, $call := .ToolCalls }}{{ if $index }}, {{ end }}" + toolCallJSON +
	"{{ end }}]{{ end }}<|end_of_text|>\n{{ end }}{{ end }}<|start_of_role|>assistant<|end_of_role|>"

// granitePlainTemplate is for the other Granite versions, whose tool formats differ.
const granitePlainTemplate = "{{ range .Messages }}<|start_of_role|>{{ .Role }}<|end_of_role|>{{ .Content }}<|end_of_text|>\n{{ end }}" +
	"<|start_of_role|>assistant<|end_of_role|>"

// llama3Template omits the BOS token, which the tokenizer adds.
const llama3Template = "{{ range .Messages }}<|start_header_id|>{{ .Role }}<|end_header_id|>\n\n{{ .Content }}<|eot_id|>{{ end }}" +
	"<|start_header_id|>assistant<|end_header_id|>\n\n"

var chatMLDefaultSystem = regexp.MustCompile(`<\|im_start\|>system\n([^'"<{]+)<\|im_end\|>`)

// detectChatFormat recognizes a Jinja template by its special tokens.
func detectChatFormat(jinja string) chatFormat {
	jinja = strings.ReplaceAll(jinja, `\n`, "\n")
	contains := func(text string) bool { return strings.Contains(jinja, text) }
	chatMLStopTokens := []string{"<|im_start|>", "<|im_end|>"}
	graniteStopTokens := []string{"<|start_of_role|>", "<|end_of_text|>"}
	isChatML := contains("<|im_start|>assistant\n")
	switch {
	case isChatML && contains("Reasoning Mode: ") && contains("/no_think"):
		return chatFormat{template: smolLM3Template, stopTokens: chatMLStopTokens, replacesJinja: true}
	case isChatML && contains("<|im_start|>assistant\n<think>") && !contains("enable_thinking"):
		return chatFormat{} // reasoning cannot be disabled
	case isChatML:
		hasJSONToolCalls := contains("<args-json-object>")
		template := buildChatMLTemplate(jinja, hasJSONToolCalls)
		return chatFormat{template: template, stopTokens: chatMLStopTokens, replacesJinja: hasJSONToolCalls || !contains("tools")}
	case contains("<|start_of_role|>available_tools"):
		return chatFormat{template: graniteTemplate, stopTokens: graniteStopTokens, replacesJinja: true}
	case contains("<|start_of_role|>"):
		return chatFormat{template: granitePlainTemplate, stopTokens: graniteStopTokens}
	case contains("<|start_header_id|>"):
		return chatFormat{template: llama3Template, stopTokens: []string{"<|start_header_id|>", "<|eot_id|>"}}
	default:
		return chatFormat{}
	}
}

// buildChatMLTemplate covers SmolLM2, Qwen2 and Qwen3, with the default system prompt of jinja and reasoning disabled.
func buildChatMLTemplate(jinja string, hasTools bool) string {
	defaultSystem := ""
	match := chatMLDefaultSystem.FindStringSubmatch(jinja)
	if match != nil {
		defaultSystem = match[1]
	}
	template := "{{ $system := or .System " + strconv.Quote(defaultSystem) + " }}"
	if hasTools {
		template += "{{ if .Tools }}<|im_start|>system\n{{ if $system }}{{ $system }}\n\n{{ end }}" +
			"# Tools\n\nYou may call one or more functions to assist with the user query.\n\n" +
			"You are provided with function signatures within <tools></tools> XML tags:\n" + chatMLToolPrompt + "<|im_end|>\n" +
			"{{ else if $system }}<|im_start|>system\n{{ $system }}<|im_end|>\n{{ end }}" +
			`{{ range .Messages }}{{ if eq .Role "user" }}` + chatMLUserTurn +
			`{{ else if eq .Role "tool" }}` + "<|im_start|>user\n<tool_response>\n{{ .Content }}\n</tool_response><|im_end|>\n" +
			`{{ else if eq .Role "assistant" }}` +
			"<|im_start|>assistant\n{{ .Content }}" + chatMLToolCalls + "<|im_end|>\n{{ end }}{{ end }}"
	} else {
		template += "{{ if $system }}<|im_start|>system\n{{ $system }}<|im_end|>\n{{ end }}" +
			`{{ range .Messages }}{{ if ne .Role "system" }}` + "<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}{{ end }}"
	}
	template += "<|im_start|>assistant\n"
	if strings.Contains(jinja, "enable_thinking") {
		template += emptyThinkBlock + "\n"
	}
	return template
}

// readChatTemplate returns the Jinja template of a safetensors directory, or "" if it has none.
func readChatTemplate(directory string) (string, error) {
	file, err := textfile.Read(filepath.Join(directory, "chat_template.jinja"), textfile.Document)
	if !errors.Is(err, fs.ErrNotExist) {
		return file.Text, err
	}
	file, err = textfile.Read(filepath.Join(directory, "tokenizer_config.json"), maxTokenizerConfigBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	var settings struct {
		// ChatTemplate is a string, or a list of {name, template} objects.
		ChatTemplate any `json:"chat_template"`
	}
	err = file.JSON(&settings)
	if err != nil {
		return "", err
	}
	template, _ := settings.ChatTemplate.(string)
	namedTemplates, _ := settings.ChatTemplate.([]any)
	for _, entry := range namedTemplates {
		object, _ := entry.(map[string]any)
		if object["name"] == "default" {
			template, _ = object["template"].(string)
		}
	}
	return template, nil
}
