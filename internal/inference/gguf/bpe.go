package gguf

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"specalign/internal/fault"
)

// The regular expressions that split text before BPE is applied.
const (
	contractionPattern = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|`
	whitespacePattern  = `|\s*[\r\n]+|\s+(?!\S)|\s+`
	llama3Pattern      = contractionPattern + `\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*` + whitespacePattern
	qwen2Pattern       = contractionPattern + `\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*` + whitespacePattern
	tekkenPattern      = `[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|` +
		`[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|` +
		`\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*` + whitespacePattern
)

// preTokenizerNames maps the result of preTokenizer.describe to tokenizer.ggml.pre.
// GGUF cannot store a pattern, only the name of one that is built into the runtime.
var preTokenizerNames = map[string]string{
	"ByteLevel+regex":                       "gpt-2",
	"Digits+individual ByteLevel+regex":     "smollm",
	"Split:" + llama3Pattern + " ByteLevel": "llama-bpe",
	"Split:" + qwen2Pattern + " ByteLevel":  "qwen2",
	"Split:" + tekkenPattern + " ByteLevel": "tekken",
}

// preTokenizer is the pre_tokenizer object of tokenizer.json.
type preTokenizer struct {
	Type    string         `json:"type"`
	Steps   []preTokenizer `json:"pretokenizers"`
	Pattern struct {
		Regex string `json:"Regex"`
	} `json:"pattern"`
	UseRegex         *bool `json:"use_regex"`
	AddPrefixSpace   bool  `json:"add_prefix_space"`
	IndividualDigits bool  `json:"individual_digits"`
}

// describe returns the steps and the settings that affect the split.
func (p preTokenizer) describe() string {
	switch {
	case p.Type == "Sequence":
		var steps []string
		for _, step := range p.Steps {
			steps = append(steps, step.describe())
		}
		return strings.Join(steps, " ")
	case p.Type == "Split":
		return "Split:" + strings.NewReplacer("\r", `\r`, "\n", `\n`).Replace(p.Pattern.Regex)
	case p.AddPrefixSpace:
		return p.Type + "+prefix_space"
	case p.IndividualDigits:
		return p.Type + "+individual"
	case p.Type == "ByteLevel" && (p.UseRegex == nil || *p.UseRegex):
		return "ByteLevel+regex"
	default:
		return p.Type
	}
}

func convertBPE(file tokenizerFile, entries vocabulary, config modelConfig, options Options) (metadata, error) {
	preTokenizerName, isKnown := preTokenizerNames[file.PreTokenizer.describe()]
	if !isKnown {
		return nil, newUnsupportedError("the pre_tokenizer %.100q", file.PreTokenizer.describe())
	}
	merges, err := convertMerges(file.Model.Merges)
	if err != nil {
		return nil, err
	}
	var settings map[string]any
	err = readJSON(options.Directory, "tokenizer_config.json", &settings)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	eosID, hasEOS := entries.findSpecialToken(settings["eos_token"], config.EOSTokenID)
	if !hasEOS {
		return nil, fault.Input("neither eos_token in tokenizer_config.json nor eos_token_id in config.json is in the vocabulary")
	}
	pairs := metadata{
		"tokenizer.ggml.model":         "gpt2",
		"tokenizer.ggml.pre":           preTokenizerName,
		"tokenizer.ggml.tokens":        entries.tokens,
		"tokenizer.ggml.token_type":    entries.types,
		"tokenizer.ggml.merges":        merges,
		"tokenizer.ggml.eos_token_id":  eosID,
		"tokenizer.ggml.add_bos_token": false,
		"tokenizer.ggml.add_eos_token": false,
	}
	bosID, hasBOS := entries.findSpecialToken(settings["bos_token"], config.BOSTokenID)
	if hasBOS {
		pairs["tokenizer.ggml.bos_token_id"] = bosID
		// transformers adds no special token to a rendered conversation, so the chat template alone decides.
		template := options.ChatTemplate
		pairs["tokenizer.ggml.add_bos_token"] = strings.Contains(template, "bos_token") || strings.Contains(template, "<|begin_of_text|>")
	}
	return pairs, nil
}

func convertMerges(merges []any) ([]string, error) {
	if len(merges) == 0 {
		return nil, fault.Input("tokenizer.json has no model.merges")
	}
	converted := make([]string, len(merges))
	for index, merge := range merges {
		text, _ := merge.(string)
		pair, _ := merge.([]any)
		if len(pair) == 2 {
			left, _ := pair[0].(string)
			right, _ := pair[1].(string)
			text = left + " " + right
		}
		left, right, _ := strings.Cut(text, " ")
		if left == "" || right == "" {
			return nil, fault.Input("tokenizer.json: model.merges[%d] is not a pair of tokens", index)
		}
		converted[index] = text
	}
	return converted, nil
}

// findSpecialToken resolves a token of tokenizer_config.json (a string or {"content": string}),
// or else an ID of config.json (a number, or a list whose first element counts).
func (v vocabulary) findSpecialToken(token, fallbackID any) (id uint32, exists bool) {
	object, isObject := token.(map[string]any)
	if isObject {
		token = object["content"]
	}
	text, isText := token.(string)
	index := slices.Index(v.tokens, text)
	if isText && index >= 0 {
		return uint32(index), true
	}
	list, _ := fallbackID.([]any)
	if len(list) > 0 {
		fallbackID = list[0]
	}
	id, isValid := parseTokenID(fallbackID)
	return id, isValid && int(id) < len(v.tokens)
}
