// Package modeltest builds tiny safetensors models for tests.
package modeltest

import (
	"encoding/binary"
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// ChatML is a Jinja chat template in the style of SmolLM2's.
const ChatML = `{% if messages[0].role != 'system' %}{{ '<|im_start|>system\nBe brief.<|im_end|>\n' }}{% endif %}` +
	`{% for m in messages %}{{ '<|im_start|>' + m.role + '\n' + m.content + '<|im_end|>\n' }}{% endfor %}{{ '<|im_start|>assistant\n' }}`

// Model is a model directory that a test can edit before writing it.
type Model struct {
	Config map[string]any
	// Shapes describes the float32 tensors. Every element of row r has the value r.
	Shapes map[string][]int
	// Files maps the other relative paths to their content.
	Files map[string]string
}

// NewDecoder returns a chat model with one layer, and two query heads and one key head of 16 rows each.
func NewDecoder(modelType string) Model {
	model := Model{
		Config: newConfig(modelType),
		Shapes: map[string][]int{"model.embed_tokens.weight": {8, 32}, "model.norm.weight": {32}},
		Files: map[string]string{
			"chat_template.jinja":   ChatML,
			"tokenizer_config.json": `{"eos_token": "<|im_end|>", "bos_token": {"content": "<|im_start|>"}}`,
			"tokenizer.json": `{"added_tokens": [{"id": 3, "content": "<|im_start|>", "special": true},
				{"id": 4, "content": "<|im_end|>", "special": true}, {"id": 5, "content": "<think>"}],
				"pre_tokenizer": {"type": "ByteLevel"},
				"model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": [["a", "b"]]}}`,
		},
	}
	model.Config["num_key_value_heads"] = 1
	modules := map[string][]int{
		"input_layernorm": {32}, "post_attention_layernorm": {32},
		"self_attn.q_proj": {32, 32}, "self_attn.k_proj": {16, 32}, "self_attn.v_proj": {16, 32}, "self_attn.o_proj": {32, 32},
		"mlp.gate_proj": {40, 32}, "mlp.up_proj": {40, 32}, "mlp.down_proj": {32, 40},
	}
	if modelType == "qwen3" {
		modules["self_attn.q_norm"] = []int{16}
		modules["self_attn.k_norm"] = []int{16}
	}
	for name, shape := range modules {
		model.Shapes["model.layers.0."+name+".weight"] = shape
	}
	return model
}

// NewEmbedder returns a sentence-transformers BERT model with one layer and CLS pooling.
func NewEmbedder() Model {
	model := Model{
		Config: newConfig("bert"),
		Shapes: map[string][]int{
			"embeddings.word_embeddings.weight": {8, 32}, "embeddings.position_embeddings.weight": {64, 32},
			"embeddings.token_type_embeddings.weight": {2, 32}, "embeddings.LayerNorm.weight": {32}, "pooler.dense.weight": {32, 32},
		},
		Files: map[string]string{
			"modules.json":          `[{"type": "models.Transformer"}, {"type": "models.Pooling", "path": "1_Pooling"}]`,
			"1_Pooling/config.json": `{"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false}`,
			"tokenizer.json": `{"normalizer": {"lowercase": true},
				"model": {"type": "WordPiece", "vocab": {"[PAD]": 0, "[UNK]": 1, "[CLS]": 2, "[SEP]": 3, "cat": 4, "##s": 5}}}`,
		},
	}
	modules := map[string][]int{
		"attention.self.query": {32, 32}, "attention.self.key": {32, 32}, "attention.self.value": {32, 32},
		"attention.output.dense": {32, 32}, "attention.output.LayerNorm": {32},
		"intermediate.dense": {40, 32}, "output.dense": {32, 40}, "output.LayerNorm": {32},
	}
	for name, shape := range modules {
		model.Shapes["encoder.layer.0."+name+".weight"] = shape
		model.Shapes["encoder.layer.0."+name+".bias"] = shape[:1]
	}
	return model
}

func newConfig(modelType string) map[string]any {
	return map[string]any{
		"model_type": modelType, "vocab_size": 8, "hidden_size": 32, "intermediate_size": 40,
		"num_hidden_layers": 1, "num_attention_heads": 2, "max_position_embeddings": 64,
	}
}

// Write saves the model to a new temporary directory, and returns its path.
func (m Model) Write(t testing.TB) string {
	t.Helper()
	files := map[string]string{"config.json": encodeJSON(t, m.Config), "model.safetensors": m.encodeWeights(t)}
	maps.Copy(files, m.Files)
	directory := t.TempDir()
	for name, content := range files {
		path := filepath.Join(directory, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if err != nil {
			t.Fatal(err)
		}
		err = os.WriteFile(path, []byte(content), 0o644)
		if err != nil {
			t.Fatal(err)
		}
	}
	return directory
}

func (m Model) encodeWeights(t testing.TB) string {
	header := map[string]any{}
	var data []byte
	for _, name := range slices.Sorted(maps.Keys(m.Shapes)) {
		shape := m.Shapes[name]
		columnCount := 1
		for _, dimension := range shape[1:] {
			columnCount *= dimension
		}
		start := len(data)
		for index := range shape[0] * columnCount {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(index/columnCount)))
		}
		header[name] = map[string]any{"dtype": "F32", "shape": shape, "data_offsets": []int{start, len(data)}}
	}
	return EncodeSafetensors(encodeJSON(t, header), string(data))
}

// EncodeSafetensors returns a safetensors file with the given JSON header and data.
func EncodeSafetensors(header, data string) string {
	return string(binary.LittleEndian.AppendUint64(nil, uint64(len(header)))) + header + data
}

func encodeJSON(t testing.TB, value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}
