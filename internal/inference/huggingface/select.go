package huggingface

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// settings are the files beside the weights that describe a model. Naming them keeps a
// trainer's logs and scores out of the model's digest.
var settings = []string{
	"added_tokens.json", "chat_template.jinja", "chat_template.json", "config.json",
	"config_sentence_transformers.json", "generation_config.json", "merges.txt",
	"model.safetensors.index.json", "modules.json", "params.json", "preprocessor_config.json",
	"processor_config.json", "sentence_bert_config.json", "sentencepiece.bpe.model",
	"special_tokens_map.json", "spiece.model", "tokenizer.json", "tokenizer.model",
	"tokenizer_config.json", "vocab.json", "vocab.txt",
}

// moduleFile matches the stages that follow the encoder in an embedding model, such as 1_Pooling.
var moduleFile = regexp.MustCompile(`^\d+_\w+/(config\.json|model\.safetensors)$`)

// Select picks, from a model's slash-separated relative paths, the files that a safetensors
// import reads. They come back sorted, and there are none if there are no weights.
func Select(paths []string) []string {
	// Ollama reads every safetensors file that it is given, and some models come with a second
	// copy of their weights under another name.
	weights := matching(paths, "model*.safetensors")
	if len(weights) == 0 {
		weights = matching(paths, "*.safetensors")
	}
	if len(weights) == 0 {
		return nil
	}
	picked := weights
	for _, p := range paths {
		if slices.Contains(settings, p) || moduleFile.MatchString(p) {
			picked = append(picked, p)
		}
	}
	slices.Sort(picked)
	return slices.Compact(picked)
}

func matching(paths []string, pattern string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(p string) bool {
		ok, _ := path.Match(pattern, p)
		return !ok || strings.HasPrefix(p, ".")
	})
}
