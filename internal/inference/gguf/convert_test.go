package gguf

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"specalign/internal/fault"
	"specalign/internal/inference/modeltest"
)

func convertDirectory(directory string, options Options) ([]byte, error) {
	options.Directory = directory
	options.WeightPaths = []string{filepath.Join(directory, "model.safetensors")}
	conversion, err := Open(options)
	if err != nil {
		return nil, err
	}
	defer conversion.Close()
	var output bytes.Buffer
	err = conversion.Write(&output)
	if err == nil && int64(output.Len()) != conversion.Size() {
		err = fmt.Errorf("wrote %d bytes, but Size is %d", output.Len(), conversion.Size())
	}
	return output.Bytes(), err
}

// parsedFile is a GGUF file with its metadata values formatted as text.
type parsedFile struct {
	pairs   map[string]string
	tensors map[string]parsedTensor
	data    []byte
}

type parsedTensor struct {
	// shape lists the innermost dimension first.
	shape  []int
	typeID uint32
	offset uint64
}

func convertAndParse(t *testing.T, model modeltest.Model, options Options) parsedFile {
	t.Helper()
	content, err := convertDirectory(model.Write(t), options)
	if err != nil {
		t.Fatal(err)
	}
	reader := &headerReader{input: bufio.NewReader(bytes.NewReader(content))}
	reader.readBytes(8)
	tensorCount := reader.readInteger(8)
	file := parsedFile{pairs: map[string]string{}, tensors: map[string]parsedTensor{}}
	for range reader.readInteger(8) {
		key := reader.readString()
		file.pairs[key] = formatValue(reader, uint32(reader.readInteger(4)))
	}
	for range tensorCount {
		name := reader.readString()
		var tensor parsedTensor
		for range reader.readInteger(4) {
			tensor.shape = append(tensor.shape, int(reader.readInteger(8)))
		}
		tensor.typeID = uint32(reader.readInteger(4))
		tensor.offset = reader.readInteger(8)
		file.tensors[name] = tensor
	}
	if reader.err != nil {
		t.Fatal(reader.err)
	}
	file.data = content[(reader.offset+31)/32*32:]
	return file
}

func formatValue(reader *headerReader, tag uint32) string {
	if tag == tagArray {
		elementTag := uint32(reader.readInteger(4))
		var elements []string
		for range reader.readInteger(8) {
			elements = append(elements, formatValue(reader, elementTag))
		}
		return strings.Join(elements, ",")
	}
	text, number := reader.readScalar(tag)
	switch tag {
	case tagString:
		return text
	case tagFloat32:
		return fmt.Sprint(math.Float32frombits(uint32(number)))
	default:
		return fmt.Sprint(number)
	}
}

// readRowIndexes returns the source row of each row, which modeltest stores as the row's value.
func (f parsedFile) readRowIndexes(name string) []int {
	tensor := f.tensors[name]
	rowCount := tensor.shape[len(tensor.shape)-1]
	columnCount := 1
	if len(tensor.shape) == 2 {
		columnCount = tensor.shape[0]
	}
	var indexes []int
	for row := range slices.Chunk(decodeValues(tensor.typeID, f.data[tensor.offset:], rowCount*columnCount), columnCount) {
		indexes = append(indexes, int(math.Round(float64(row[0]))))
	}
	return indexes
}

func (f parsedFile) assertPairs(t *testing.T, expectedPairs map[string]string) {
	t.Helper()
	for key, expected := range expectedPairs {
		if f.pairs[key] != expected {
			t.Errorf("%s is %q, expected %q", key, f.pairs[key], expected)
		}
	}
}

func TestRotaryRowOrderDependsOnArchitecture(t *testing.T) {
	const interleaved = "[0 8 1 9 2 10 3 11 4 12 5 13 6 14 7 15]"
	const unchanged = "[0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15]"
	for modelType, expected := range map[string]string{
		"llama": interleaved, "mistral": interleaved, "smollm3": interleaved, "granite": interleaved,
		"qwen2": unchanged, "qwen3": unchanged,
	} {
		model := modeltest.NewDecoder(modelType)
		model.Shapes["model.layers.0.self_attn.k_proj.bias"] = []int{16}
		file := convertAndParse(t, model, Options{Quantization: "q8_0"})
		for name, expected := range map[string]string{"attn_k.weight": expected, "attn_k.bias": expected, "attn_v.weight": unchanged} {
			actual := fmt.Sprint(file.readRowIndexes("blk.0." + name))
			if actual != expected {
				t.Errorf("%s: the rows of %s are %s, expected %s", modelType, name, actual, expected)
			}
		}
		secondHead := file.readRowIndexes("blk.0.attn_q.weight")[16:]
		for i := range secondHead {
			secondHead[i] -= 16
		}
		if fmt.Sprint(secondHead) != expected {
			t.Errorf("%s: the rows of the second query head are %v, expected %s", modelType, secondHead, expected)
		}
	}
}

func TestTensorStorageAndShape(t *testing.T) {
	file := convertAndParse(t, modeltest.NewDecoder("llama"), Options{Quantization: "q4_0"})
	for name, expected := range map[string]string{
		"blk.0.ffn_up.weight":   "type 2, shape [32 40]",
		"blk.0.ffn_down.weight": "type 1, shape [40 32]", // a row of 40 values is not a whole number of blocks
		"token_embd.weight":     "type 8, shape [32 8]",
		"output_norm.weight":    "type 0, shape [32]",
	} {
		tensor := file.tensors[name]
		actual := fmt.Sprintf("type %d, shape %d", tensor.typeID, tensor.shape)
		if actual != expected || tensor.offset%32 != 0 {
			t.Errorf("%s has %s at offset %d, expected %s", name, actual, tensor.offset, expected)
		}
	}
}

func TestDecoderMetadata(t *testing.T) {
	model := modeltest.NewDecoder("granite")
	model.Config["rope_parameters"] = map[string]any{"rope_type": "default", "rope_theta": 5000}
	model.Config["logits_scaling"] = 8
	convertAndParse(t, model, Options{Quantization: "q8_0", ChatTemplate: modeltest.ChatML}).assertPairs(t, map[string]string{
		"general.architecture":            "granite",
		"granite.rope.freq_base":          "5000",
		"granite.logit_scale":             "8",
		"granite.attention.head_count_kv": "1",
		"tokenizer.ggml.pre":              "gpt-2",
		"tokenizer.ggml.tokens":           "a,b,ab,<|im_start|>,<|im_end|>,<think>,[PAD6],[PAD7]",
		"tokenizer.ggml.token_type":       "1,1,1,3,3,4,5,5",
		"tokenizer.ggml.merges":           "a b",
		"tokenizer.ggml.bos_token_id":     "3",
		"tokenizer.ggml.eos_token_id":     "4",
		"tokenizer.ggml.add_bos_token":    "0",
		"tokenizer.chat_template":         "",
	})
	options := Options{Quantization: "q8_0", ChatTemplate: "{{ bos_token }}", EmbedChatTemplate: true}
	convertAndParse(t, model, options).assertPairs(t, map[string]string{
		"tokenizer.ggml.add_bos_token": "1",
		"tokenizer.chat_template":      "{{ bos_token }}",
	})
}

func TestLlama3RopeScaling(t *testing.T) {
	model := modeltest.NewDecoder("llama")
	model.Config["rope_theta"] = 500000
	model.Config["rope_scaling"] = map[string]any{"rope_type": "llama3", "factor": 32}
	file := convertAndParse(t, model, Options{Quantization: "q8_0"})
	// The fifth wavelength, 4,443 positions, is between the two thresholds of 2,048 and 8,192.
	factors := file.readRowIndexes("rope_freqs.weight")
	if !slices.Equal(factors, []int{1, 1, 1, 1, 3, 32, 32, 32}) {
		t.Errorf("the rounded factors are %v", factors)
	}
}

func TestEmbedderMetadata(t *testing.T) {
	file := convertAndParse(t, modeltest.NewEmbedder(), Options{Quantization: "f16"})
	file.assertPairs(t, map[string]string{
		"bert.pooling_type":           "2",
		"bert.attention.causal":       "0",
		"tokenizer.ggml.tokens":       "[PAD],[UNK],[CLS],[SEP],▁cat,s,[PAD6],[PAD7]",
		"tokenizer.ggml.bos_token_id": "2",
		"tokenizer.ggml.eos_token_id": "3",
	})
	if len(file.tensors) != 20 {
		t.Errorf("the file has %d tensors, expected all 20 but the pooler", len(file.tensors))
	}
}

func setConfig(key string, value any) func(modeltest.Model) {
	return func(model modeltest.Model) { model.Config[key] = value }
}

func replaceInTokenizer(old, replacement string) func(modeltest.Model) {
	return func(model modeltest.Model) {
		model.Files["tokenizer.json"] = strings.Replace(model.Files["tokenizer.json"], old, replacement, 1)
	}
}

func TestUnsupportedModels(t *testing.T) {
	for expected, edit := range map[string]func(modeltest.Model){
		`model_type "gemma3"`:       setConfig("model_type", "gemma3"),
		`rope_type "yarn"`:          setConfig("rope_scaling", map[string]any{"type": "yarn"}),
		`hidden_act "gelu"`:         setConfig("hidden_act", "gelu"),
		"sliding_window 32":         setConfig("sliding_window", 32),
		"no_rope_layers":            setConfig("no_rope_layers", []int{0}),
		"already quantized":         setConfig("quantization_config", map[string]any{}),
		"SentencePiece":             replaceInTokenizer(`"BPE"`, `"BPE", "byte_fallback": true`),
		`pre_tokenizer "Metaspace"`: replaceInTokenizer("ByteLevel", "Metaspace"),
		"without tokenizer.json":    func(model modeltest.Model) { delete(model.Files, "tokenizer.json") },
		"an embedding model":        func(model modeltest.Model) { model.Files["modules.json"] = "[]" },
		`tensor "score.weight"`:     func(model modeltest.Model) { model.Shapes["score.weight"] = []int{1, 32} },
	} {
		model := modeltest.NewDecoder("mistral")
		edit(model)
		_, err := convertDirectory(model.Write(t), Options{Quantization: "q8_0"})
		unsupported, _ := errors.AsType[UnsupportedError](err)
		if !strings.Contains(unsupported.Feature, expected) {
			t.Errorf("got %v, expected an UnsupportedError with %q", err, expected)
		}
	}
}

func TestInvalidModels(t *testing.T) {
	for expected, edit := range map[string]func(modeltest.Model){
		"must set num_attention_heads":  setConfig("num_attention_heads", 0),
		"head size of 3":                setConfig("head_dim", 3),
		"no tensor model.layers.1.":     setConfig("num_hidden_layers", math.MaxInt32),
		"no tensor lm_head.weight":      setConfig("tie_word_embeddings", false),
		"requires [4000000000 32]":      setConfig("vocab_size", int64(4e9)),
		"distinct IDs":                  replaceInTokenizer(`"ab": 2`, `"ab": 8`),
		"resize the model's embeddings": replaceInTokenizer(`"id": 5`, `"id": 8`),
		"merges[0] is not a pair":       replaceInTokenizer(`["a", "b"]`, "7"),
		"neither eos_token":             func(model modeltest.Model) { delete(model.Files, "tokenizer_config.json") },
	} {
		model := modeltest.NewDecoder("llama")
		edit(model)
		_, err := convertDirectory(model.Write(t), Options{Quantization: "q8_0"})
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected an input error with %q", err, expected)
		}
	}
}

func TestNonFiniteWeightIsRejected(t *testing.T) {
	for _, value := range []float64{math.NaN(), math.Inf(-1), 1e6} {
		tensor := outputTensor{name: "w", shape: []int64{2}, storage: typeF16, source: computedValues{1, float32(value)}}
		err := tensor.writeData(io.Discard)
		if !errors.Is(err, fault.ErrInput) {
			t.Errorf("%g: got %v, expected an input error", value, err)
		}
	}
}

func readInfoFromContent(t *testing.T, content []byte) (Info, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "model.gguf")
	err := os.WriteFile(path, content, 0o644)
	if err != nil {
		t.Fatal(err)
	}
	return ReadInfo(path)
}

func TestReadInfoRejectsCorruptFiles(t *testing.T) {
	valid := string(encodeHeader(metadata{"k": []string{"a"}}, nil))
	for expected, content := range map[string]string{
		"does not start with":      "<html>",
		"format version 1":         "GGUF\x01" + valid[5:],
		"EOF":                      valid[:50],
		"has the length":           valid[:24] + strings.Repeat("\xff", 8),
		"unknown metadata type 9 ": valid[:37] + "\x09" + valid[38:], // an array of arrays
	} {
		_, err := readInfoFromContent(t, []byte(content))
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected an input error with %q", err, expected)
		}
	}
}

func TestHideChatTemplateChangesOnlyTheKey(t *testing.T) {
	content := append(encodeHeader(metadata{"a": "tokenizer.chat_template", "tokenizer.chat_template": "{{ x }}"}, nil), "data"...)
	info, err := readInfoFromContent(t, content)
	if err != nil || info.ChatTemplate != "{{ x }}" {
		t.Fatalf("the chat template is %q (%v)", info.ChatTemplate, err)
	}
	actual, err := io.ReadAll(info.HideChatTemplate(bytes.NewReader(content)))
	expected := append(encodeHeader(metadata{"a": "tokenizer.chat_template", "specalign.chat_template": "{{ x }}"}, nil), "data"...)
	if err != nil || !bytes.Equal(actual, expected) {
		t.Errorf("got %q (%v), expected %q", actual, err, expected)
	}
}
