package gguf

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// The values of pooling_type.
const (
	poolingMean uint32 = 1
	poolingCLS  uint32 = 2
)

// mapBERT maps a BERT embedding model, and returns its metadata.
func mapBERT(mapper *tensorMapper, config modelConfig, directory string) (metadata, error) {
	if cmp.Or(config.Activation, "gelu") != "gelu" {
		return nil, newUnsupportedError("hidden_act %.50q", config.Activation)
	}
	if cmp.Or(config.PositionEmbeddingType, "absolute") != "absolute" {
		return nil, newUnsupportedError("position_embedding_type %.50q", config.PositionEmbeddingType)
	}
	pooling, normalizes, err := readPooling(directory)
	if err != nil {
		return nil, err
	}
	mapBERTTensors(mapper, config)
	pairs := config.describeSizes("bert")
	pairs["bert.attention.causal"] = false
	pairs["bert.attention.layer_norm_epsilon"] = cmp.Or(config.LayerNormEpsilon, 1e-12)
	pairs["bert.pooling_type"] = pooling
	pairs["bert.normalize_embeddings"] = normalizes
	pairs["tokenizer.ggml.token_type_count"] = cmp.Or(config.TokenTypeCount, 2)
	return pairs, nil
}

func mapBERTTensors(mapper *tensorMapper, config modelConfig) {
	prefix := ""
	if mapper.hasTensor("bert.embeddings.word_embeddings.weight") {
		prefix = "bert."
	}
	hiddenSize := int64(config.HiddenSize)
	intermediateSize := int64(config.IntermediateSize)
	mapper.addModule(prefix+"embeddings.word_embeddings", "token_embd", 0, int64(config.VocabularySize), hiddenSize)
	// ggml adds these two tables to float32 activations, which requires the same type.
	positions := outputTensor{name: "position_embd.weight", shape: []int64{int64(config.ContextLength), hiddenSize}, storage: typeF32}
	mapper.addTensor(prefix+"embeddings.position_embeddings.weight", positions)
	tokenTypeCount := int64(cmp.Or(config.TokenTypeCount, 2))
	tokenTypes := outputTensor{name: "token_types.weight", shape: []int64{tokenTypeCount, hiddenSize}, storage: typeF32}
	mapper.addTensor(prefix+"embeddings.token_type_embeddings.weight", tokenTypes)
	mapper.addModule(prefix+"embeddings.LayerNorm", "token_embd_norm", 0, hiddenSize)

	for layerIndex := uint32(0); layerIndex < config.LayerCount && mapper.err == nil; layerIndex++ {
		layer := fmt.Sprintf("%sencoder.layer.%d.", prefix, layerIndex)
		block := fmt.Sprintf("blk.%d.", layerIndex)
		mapper.addModule(layer+"attention.self.query", block+"attn_q", 0, hiddenSize, hiddenSize)
		mapper.addModule(layer+"attention.self.key", block+"attn_k", 0, hiddenSize, hiddenSize)
		mapper.addModule(layer+"attention.self.value", block+"attn_v", 0, hiddenSize, hiddenSize)
		mapper.addModule(layer+"attention.output.dense", block+"attn_output", 0, hiddenSize, hiddenSize)
		mapper.addModule(layer+"attention.output.LayerNorm", block+"attn_output_norm", 0, hiddenSize)
		mapper.addModule(layer+"intermediate.dense", block+"ffn_up", 0, intermediateSize, hiddenSize)
		mapper.addModule(layer+"output.dense", block+"ffn_down", 0, hiddenSize, intermediateSize)
		mapper.addModule(layer+"output.LayerNorm", block+"layer_output_norm", 0, hiddenSize)
	}
}

// readPooling reads the sentence-transformers modules. Without modules.json that library uses mean pooling.
func readPooling(directory string) (pooling uint32, normalizes bool, err error) {
	var modules []struct{ Path, Type string }
	err = readJSON(directory, "modules.json", &modules)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, false, err
	}
	pooling = poolingMean
	for _, module := range modules {
		className := module.Type[strings.LastIndex(module.Type, ".")+1:]
		switch {
		case className == "Transformer":
		case className == "Normalize":
			normalizes = true
		case className == "Pooling" && filepath.IsLocal(module.Path):
			pooling, err = readPoolingMode(filepath.Join(directory, module.Path))
			if err != nil {
				return 0, false, err
			}
		default:
			return 0, false, newUnsupportedError("the sentence-transformers module %.100q at %.100q", module.Type, module.Path)
		}
	}
	return pooling, normalizes, nil
}

func readPoolingMode(moduleDirectory string) (uint32, error) {
	var settings map[string]any
	err := readJSON(moduleDirectory, "config.json", &settings)
	if err != nil {
		return 0, err
	}
	var modes []string
	for key, value := range settings {
		mode, isFlag := strings.CutPrefix(key, "pooling_mode_")
		if isFlag && value == true {
			modes = append(modes, mode)
		} else if key == "pooling_mode" {
			modes = append(modes, fmt.Sprint(value))
		}
	}
	slices.Sort(modes)
	mode := strings.Join(modes, "+")
	switch mode {
	case "mean", "mean_tokens":
		return poolingMean, nil
	case "cls", "cls_token":
		return poolingCLS, nil
	default:
		return 0, newUnsupportedError("the pooling mode %.100q", mode)
	}
}
