package gguf

import (
	"cmp"
	"path/filepath"
	"slices"

	"specalign/internal/fault"
	"specalign/internal/textfile"
)

// maxJSONBytes is several times the size of the largest tokenizer.json in use.
const maxJSONBytes = 128 << 20

// modelConfig is the part of config.json that affects inference.
type modelConfig struct {
	ModelType        string  `json:"model_type"`
	VocabularySize   uint32  `json:"vocab_size"`
	HiddenSize       uint32  `json:"hidden_size"`
	IntermediateSize uint32  `json:"intermediate_size"`
	LayerCount       uint32  `json:"num_hidden_layers"`
	HeadCount        uint32  `json:"num_attention_heads"`
	KVHeadCount      uint32  `json:"num_key_value_heads"`
	HeadSize         uint32  `json:"head_dim"`
	ContextLength    uint32  `json:"max_position_embeddings"`
	Activation       string  `json:"hidden_act"`
	RMSNormEpsilon   float32 `json:"rms_norm_eps"`
	TiedEmbeddings   *bool   `json:"tie_word_embeddings"`
	SlidingWindow    uint32  `json:"sliding_window"`
	UseSlidingWindow bool    `json:"use_sliding_window"`
	// A token ID is a number, a list of numbers or null.
	BOSTokenID any `json:"bos_token_id"`
	EOSTokenID any `json:"eos_token_id"`
	// QuantizationConfig is present in GPTQ, AWQ, FP8 and bitsandbytes checkpoints.
	QuantizationConfig any `json:"quantization_config"`

	// transformers 5 writes rope_parameters, and earlier versions write rope_theta and rope_scaling.
	RopeTheta      float64     `json:"rope_theta"`
	RopeScaling    *ropeConfig `json:"rope_scaling"`
	RopeParameters *ropeConfig `json:"rope_parameters"`
	// RopeLayers is SmolLM3's list of flags, in which 1 means that the layer does use RoPE.
	RopeLayers []int `json:"no_rope_layers"`

	// Granite only.
	AttentionMultiplier float32 `json:"attention_multiplier"`
	EmbeddingMultiplier float32 `json:"embedding_multiplier"`
	ResidualMultiplier  float32 `json:"residual_multiplier"`
	LogitsScaling       float32 `json:"logits_scaling"`

	// BERT only.
	LayerNormEpsilon      float32 `json:"layer_norm_eps"`
	TokenTypeCount        uint32  `json:"type_vocab_size"`
	PositionEmbeddingType string  `json:"position_embedding_type"`
}

type ropeConfig struct {
	Type                  string  `json:"rope_type"`
	LegacyType            string  `json:"type"`
	Theta                 float64 `json:"rope_theta"`
	Factor                float64 `json:"factor"`
	LowFrequencyFactor    float64 `json:"low_freq_factor"`
	HighFrequencyFactor   float64 `json:"high_freq_factor"`
	OriginalContextLength float64 `json:"original_max_position_embeddings"`
}

func readConfig(directory string) (modelConfig, error) {
	// Other architectures give some of modelConfig's keys other types, so model_type is decoded first.
	var header struct {
		ModelType string `json:"model_type"`
	}
	err := readJSON(directory, "config.json", &header)
	if err != nil {
		return modelConfig{}, err
	}
	if !slices.Contains(ModelTypes, header.ModelType) {
		return modelConfig{}, newUnsupportedError("model_type %.50q", header.ModelType)
	}
	var config modelConfig
	err = readJSON(directory, "config.json", &config)
	if err != nil {
		return modelConfig{}, err
	}
	if config.QuantizationConfig != nil {
		return modelConfig{}, newUnsupportedError("weights that are already quantized (quantization_config)")
	}
	err = config.resolveSizes()
	return config, err
}

// resolveSizes fills in the sizes that config.json may omit, and rejects missing ones.
func (c *modelConfig) resolveSizes() error {
	required := []struct {
		key   string
		value uint32
	}{
		{"vocab_size", c.VocabularySize},
		{"hidden_size", c.HiddenSize},
		{"intermediate_size", c.IntermediateSize},
		{"num_hidden_layers", c.LayerCount},
		{"num_attention_heads", c.HeadCount},
		{"max_position_embeddings", c.ContextLength},
	}
	for _, setting := range required {
		if setting.value == 0 {
			return fault.Input("config.json must set %s to a positive integer", setting.key)
		}
	}
	c.KVHeadCount = cmp.Or(c.KVHeadCount, c.HeadCount)
	c.HeadSize = cmp.Or(c.HeadSize, c.HiddenSize/c.HeadCount)
	if c.HeadSize == 0 || c.HeadSize%2 != 0 {
		return fault.Input("config.json gives an attention head size of %d, which must be positive and even", c.HeadSize)
	}
	return nil
}

// describeSizes returns the metadata that every architecture has.
func (c *modelConfig) describeSizes(architecture string) metadata {
	return metadata{
		"general.architecture":                 architecture,
		architecture + ".block_count":          c.LayerCount,
		architecture + ".context_length":       c.ContextLength,
		architecture + ".embedding_length":     c.HiddenSize,
		architecture + ".feed_forward_length":  c.IntermediateSize,
		architecture + ".attention.head_count": c.HeadCount,
	}
}

func readJSON(directory, name string, value any) error {
	file, err := textfile.Read(filepath.Join(directory, name), maxJSONBytes)
	if err != nil {
		return err
	}
	return file.JSON(value)
}
