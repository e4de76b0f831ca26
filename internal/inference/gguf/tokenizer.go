package gguf

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"specalign/internal/fault"
)

// The values of tokenizer.ggml.token_type.
const (
	tokenNormal      int32 = 1
	tokenControl     int32 = 3
	tokenUserDefined int32 = 4
	tokenUnused      int32 = 5
)

// maxVocabularySize bounds the token list, which is in memory. It is 8 times the size of the largest in use.
const maxVocabularySize = 1 << 21

// tokenizerFile is tokenizer.json.
type tokenizerFile struct {
	AddedTokens []struct {
		ID      uint32 `json:"id"`
		Content string `json:"content"`
		Special bool   `json:"special"`
	} `json:"added_tokens"`
	Normalizer struct {
		Type      string `json:"type"`
		Lowercase bool   `json:"lowercase"`
	} `json:"normalizer"`
	PreTokenizer preTokenizer `json:"pre_tokenizer"`
	Model        struct {
		Type string `json:"type"`
		// Vocabulary maps tokens to IDs, except that a Unigram model has a list.
		Vocabulary any `json:"vocab"`
		// Merges holds "LEFT RIGHT" strings or [LEFT, RIGHT] pairs, depending on the version that saved it.
		Merges       []any `json:"merges"`
		ByteFallback bool  `json:"byte_fallback"`
	} `json:"model"`
}

// vocabulary has one entry for each row of the embedding matrix.
type vocabulary struct {
	tokens []string
	types  []int32
}

func convertTokenizer(config modelConfig, options Options) (metadata, error) {
	var file tokenizerFile
	err := readJSON(options.Directory, "tokenizer.json", &file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, newUnsupportedError("a model without tokenizer.json (tokenizer.save_pretrained writes it)")
	}
	if err != nil {
		return nil, err
	}
	isWordPiece := config.ModelType == "bert" && file.Model.Type == "WordPiece"
	isByteLevelBPE := config.ModelType != "bert" && file.Model.Type == "BPE" && !file.Model.ByteFallback
	if !isWordPiece && !isByteLevelBPE {
		return nil, newUnsupportedError("a tokenizer other than byte-level BPE (chat models) or WordPiece (BERT), such as SentencePiece")
	}
	entries, err := buildVocabulary(file, config.VocabularySize)
	if err != nil {
		return nil, err
	}
	if isWordPiece {
		return convertWordPiece(file, entries)
	}
	return convertBPE(file, entries, config, options)
}

func buildVocabulary(file tokenizerFile, size uint32) (vocabulary, error) {
	if size > maxVocabularySize {
		return vocabulary{}, fault.Input("vocab_size %d exceeds the limit of %d", size, maxVocabularySize)
	}
	entries := vocabulary{tokens: make([]string, size), types: make([]int32, size)}
	ids, _ := file.Model.Vocabulary.(map[string]any)
	if len(ids) == 0 {
		return vocabulary{}, fault.Input("tokenizer.json has no model.vocab object")
	}
	for token, value := range ids {
		id, isValid := parseTokenID(value)
		if !isValid || id >= size || entries.types[id] != 0 {
			return vocabulary{}, fault.Input("tokenizer.json: model.vocab must have distinct IDs below vocab_size %d", size)
		}
		entries.tokens[id] = token
		entries.types[id] = tokenNormal
	}
	for _, added := range file.AddedTokens {
		if added.ID >= size {
			const format = "tokenizer.json: added token %.50q has ID %d, but vocab_size is %d; resize the model's embeddings"
			return vocabulary{}, fault.Input(format, added.Content, added.ID, size)
		}
		entries.tokens[added.ID] = added.Content
		entries.types[added.ID] = tokenUserDefined
		if added.Special {
			entries.types[added.ID] = tokenControl
		}
	}
	for id, tokenType := range entries.types {
		if tokenType == 0 { // many embedding matrices are padded to a multiple of 64 rows
			entries.tokens[id] = fmt.Sprintf("[PAD%d]", id)
			entries.types[id] = tokenUnused
		}
	}
	return entries, nil
}

// parseTokenID converts a decoded JSON number.
func parseTokenID(value any) (id uint32, isValid bool) {
	number, isNumber := value.(interface{ Int64() (int64, error) })
	if !isNumber {
		return 0, false
	}
	integer, err := number.Int64()
	return uint32(integer), err == nil && integer >= 0 && integer < maxVocabularySize
}

func convertWordPiece(file tokenizerFile, entries vocabulary) (metadata, error) {
	if !file.Normalizer.Lowercase {
		return nil, newUnsupportedError("a case-sensitive WordPiece tokenizer") // the runtimes always convert to lower case
	}
	pairs := metadata{
		"tokenizer.ggml.model":         "bert",
		"tokenizer.ggml.pre":           "default",
		"tokenizer.ggml.add_bos_token": true,
		"tokenizer.ggml.add_eos_token": true,
	}
	specialTokens := []struct{ key, token string }{
		{"bos", "[CLS]"}, {"cls", "[CLS]"}, {"eos", "[SEP]"}, {"unknown", "[UNK]"}, {"padding", "[PAD]"},
		{"seperator", "[SEP]"}, // GGUF spells the key this way
	}
	for _, special := range specialTokens {
		id := slices.Index(entries.tokens, special.token)
		if id < 0 {
			return nil, newUnsupportedError("a WordPiece tokenizer without the token %s", special.token)
		}
		pairs["tokenizer.ggml."+special.key+"_token_id"] = uint32(id)
		entries.types[id] = tokenControl
	}
	// WordPiece marks the tokens that continue a word, whereas GGUF marks those that start one.
	for id, token := range entries.tokens {
		suffix, continuesWord := strings.CutPrefix(token, "##")
		if continuesWord {
			entries.tokens[id] = suffix
		} else if entries.types[id] == tokenNormal {
			entries.tokens[id] = "\u2581" + token
		}
	}
	pairs["tokenizer.ggml.tokens"] = entries.tokens
	pairs["tokenizer.ggml.token_type"] = entries.types
	return pairs, nil
}
