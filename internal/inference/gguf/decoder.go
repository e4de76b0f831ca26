package gguf

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"

	"specalign/internal/textfile"
)

// smolLM3RopeInterval is fixed in older runtimes: every fourth layer has no RoPE.
const smolLM3RopeInterval = 4

// mapDecoder maps the llama-style chat architectures, and returns their metadata.
func mapDecoder(mapper *tensorMapper, config modelConfig, directory string) (metadata, error) {
	err := validateDecoder(config, directory)
	if err != nil {
		return nil, err
	}
	mapDecoderTensors(mapper, config)
	if mapper.err != nil { // from here on, the sizes in config are bounded by the size of the checkpoint
		return nil, mapper.err
	}
	architecture := config.ModelType
	if architecture == "mistral" {
		architecture = "llama"
	}
	rope := *cmp.Or(config.RopeParameters, config.RopeScaling, &ropeConfig{})
	rope.Theta = cmp.Or(rope.Theta, config.RopeTheta, 10000)
	ropeType := cmp.Or(rope.Type, rope.LegacyType, "default")
	if ropeType == "llama3" && architecture == "llama" {
		factors := computeRopeFactors(rope, config.HeadSize)
		tensor := outputTensor{name: "rope_freqs.weight", shape: []int64{int64(len(factors))}, storage: typeF32, source: factors}
		mapper.tensors = append(mapper.tensors, tensor)
	} else if ropeType != "default" {
		return nil, newUnsupportedError("rope_type %.50q", ropeType)
	}

	pairs := config.describeSizes(architecture)
	pairs[architecture+".vocab_size"] = config.VocabularySize
	pairs[architecture+".attention.head_count_kv"] = config.KVHeadCount
	pairs[architecture+".attention.key_length"] = config.HeadSize
	pairs[architecture+".attention.value_length"] = config.HeadSize
	pairs[architecture+".attention.layer_norm_rms_epsilon"] = cmp.Or(config.RMSNormEpsilon, 1e-6)
	pairs[architecture+".rope.dimension_count"] = config.HeadSize
	pairs[architecture+".rope.freq_base"] = float32(rope.Theta)
	switch architecture {
	case "granite":
		pairs["granite.attention.scale"] = cmp.Or(config.AttentionMultiplier, 1)
		pairs["granite.embedding_scale"] = cmp.Or(config.EmbeddingMultiplier, 1)
		pairs["granite.residual_scale"] = cmp.Or(config.ResidualMultiplier, 1)
		pairs["granite.logit_scale"] = cmp.Or(config.LogitsScaling, 1)
	case "smollm3":
		pattern := make([]bool, config.LayerCount)
		for layerIndex := range pattern {
			pattern[layerIndex] = usesRope(layerIndex)
		}
		pairs["smollm3.attention.rope_pattern"] = pattern
	}
	return pairs, nil
}

func usesRope(layerIndex int) bool {
	return (layerIndex+1)%smolLM3RopeInterval != 0
}

func validateDecoder(config modelConfig, directory string) error {
	if textfile.Exists(filepath.Join(directory, "modules.json")) {
		return newUnsupportedError("an embedding model of model_type %q", config.ModelType)
	}
	if cmp.Or(config.Activation, "silu") != "silu" {
		return newUnsupportedError("hidden_act %.50q", config.Activation)
	}
	hasWindow := config.SlidingWindow > 0 && config.SlidingWindow < config.ContextLength
	if hasWindow && (config.UseSlidingWindow || config.ModelType == "mistral") {
		return newUnsupportedError("sliding_window %d", config.SlidingWindow)
	}
	for layerIndex, flag := range config.RopeLayers {
		if (flag != 0) != usesRope(layerIndex) {
			return newUnsupportedError("no_rope_layers with an interval other than %d", smolLM3RopeInterval)
		}
	}
	return nil
}

func mapDecoderTensors(mapper *tensorMapper, config modelConfig) {
	hiddenSize := int64(config.HiddenSize)
	intermediateSize := int64(config.IntermediateSize)
	headSize := int64(config.HeadSize)
	querySize := int64(config.HeadCount) * headSize
	keySize := int64(config.KVHeadCount) * headSize
	rotaryHeadSize := headSize
	if config.ModelType == "qwen2" || config.ModelType == "qwen3" { // ggml pairs their rows as transformers does
		rotaryHeadSize = 0
	}

	// The output matrix determines the logprobs directly, so it keeps at least 8 bits.
	output := outputTensor{name: "output.weight", shape: []int64{int64(config.VocabularySize), hiddenSize}}
	if mapper.storage.id == typeQ4.id {
		output.storage = typeQ8
	}
	embeddings := output
	embeddings.name = "token_embd.weight"
	mapper.addTensor("model.embed_tokens.weight", embeddings)
	isUntied := config.TiedEmbeddings != nil && !*config.TiedEmbeddings
	if isUntied || mapper.hasTensor("lm_head.weight") {
		mapper.addTensor("lm_head.weight", output)
	}
	mapper.addModule("model.norm", "output_norm", 0, hiddenSize)

	for layerIndex := uint32(0); layerIndex < config.LayerCount && mapper.err == nil; layerIndex++ {
		layer := fmt.Sprintf("model.layers.%d.", layerIndex)
		block := fmt.Sprintf("blk.%d.", layerIndex)
		mapper.addModule(layer+"input_layernorm", block+"attn_norm", 0, hiddenSize)
		mapper.addModule(layer+"self_attn.q_proj", block+"attn_q", rotaryHeadSize, querySize, hiddenSize)
		mapper.addModule(layer+"self_attn.k_proj", block+"attn_k", rotaryHeadSize, keySize, hiddenSize)
		mapper.addModule(layer+"self_attn.v_proj", block+"attn_v", 0, keySize, hiddenSize)
		mapper.addModule(layer+"self_attn.o_proj", block+"attn_output", 0, hiddenSize, querySize)
		if config.ModelType == "qwen3" {
			mapper.addModule(layer+"self_attn.q_norm", block+"attn_q_norm", 0, headSize)
			mapper.addModule(layer+"self_attn.k_norm", block+"attn_k_norm", 0, headSize)
		}
		mapper.addModule(layer+"post_attention_layernorm", block+"ffn_norm", 0, hiddenSize)
		mapper.addModule(layer+"mlp.gate_proj", block+"ffn_gate", 0, intermediateSize, hiddenSize)
		mapper.addModule(layer+"mlp.up_proj", block+"ffn_up", 0, intermediateSize, hiddenSize)
		mapper.addModule(layer+"mlp.down_proj", block+"ffn_down", 0, hiddenSize, intermediateSize)
	}
}

// computeRopeFactors returns the divisor of each rotary frequency under Llama 3.1's scaling: 1 for short
// wavelengths, rope.Factor for long ones, and an interpolation between the two.
func computeRopeFactors(rope ropeConfig, headSize uint32) computedValues {
	factor := cmp.Or(rope.Factor, 8)
	low := cmp.Or(rope.LowFrequencyFactor, 1)
	high := cmp.Or(rope.HighFrequencyFactor, 4)
	factors := make(computedValues, headSize/2)
	for i := range factors {
		wavelength := 2 * math.Pi * math.Pow(rope.Theta, float64(2*i)/float64(headSize))
		rotationCount := cmp.Or(rope.OriginalContextLength, 8192) / wavelength
		unscaledShare := min(1, max(0, (rotationCount-low)/(high-low)))
		factors[i] = float32(1 / (unscaledShare + (1-unscaledShare)/factor))
	}
	return factors
}
