// Package gguf converts a safetensors model to a GGUF file, one chunk of a tensor at a time,
// and reads the metadata of existing GGUF files.
package gguf

import (
	"errors"
	"fmt"
	"io"
	"maps"

	"specalign/internal/fault"
	"specalign/internal/inference/safetensors"
)

// ModelTypes lists the values of model_type in config.json that Open accepts.
var ModelTypes = []string{"bert", "granite", "llama", "mistral", "qwen2", "qwen3", "smollm3"}

// UnsupportedError describes a valid model that this package cannot convert.
type UnsupportedError struct {
	// Feature names the setting or tensor, such as `model_type "gemma3"`.
	Feature string
}

func (e UnsupportedError) Error() string {
	return "specalign's GGUF converter does not support " + e.Feature
}

func newUnsupportedError(format string, args ...any) error {
	return UnsupportedError{Feature: fmt.Sprintf(format, args...)}
}

// Options describes one conversion.
type Options struct {
	// Directory contains config.json and tokenizer.json.
	Directory   string
	WeightPaths []string
	// Quantization is q8_0, q4_0 or f16.
	Quantization string
	// ChatTemplate is the model's Jinja template, or empty. It decides whether a prompt starts with the BOS token.
	ChatTemplate string
	// EmbedChatTemplate stores ChatTemplate in the file.
	EmbedChatTemplate bool
}

// Conversion is a validated model that is ready to be written.
type Conversion struct {
	checkpoint *safetensors.Checkpoint
	header     []byte
	tensors    []outputTensor
}

// Open validates the config, tokenizer and tensor shapes, and reads no tensor data.
// The error is an UnsupportedError for a valid model that cannot be converted, and matches fault.ErrInput for an invalid one.
func Open(options Options) (*Conversion, error) {
	storage, isKnown := typesByQuantization[options.Quantization]
	if !isKnown {
		return nil, fault.Input("unknown quantization %q; use q8_0, q4_0 or f16", options.Quantization)
	}
	config, err := readConfig(options.Directory)
	if err != nil {
		return nil, err
	}
	checkpoint, err := safetensors.Open(options.WeightPaths)
	if err != nil {
		return nil, err
	}
	conversion := &Conversion{checkpoint: checkpoint}
	err = conversion.plan(config, storage, options)
	if err != nil {
		return nil, errors.Join(err, checkpoint.Close())
	}
	return conversion, nil
}

func (c *Conversion) plan(config modelConfig, storage tensorType, options Options) error {
	mapper := &tensorMapper{remaining: maps.Clone(c.checkpoint.Tensors), storage: storage}
	mapModel := mapDecoder
	if config.ModelType == "bert" {
		mapModel = mapBERT
	}
	pairs, err := mapModel(mapper, config, options.Directory)
	if err != nil {
		return err
	}
	c.tensors, err = mapper.finish()
	if err != nil {
		return err
	}
	tokenizerPairs, err := convertTokenizer(config, options)
	if err != nil {
		return err
	}
	maps.Copy(pairs, tokenizerPairs)
	pairs["general.type"] = "model"
	pairs["general.file_type"] = storage.fileType
	pairs["general.quantization_version"] = uint32(2)
	if options.EmbedChatTemplate && options.ChatTemplate != "" {
		pairs[chatTemplateKey] = options.ChatTemplate
	}
	c.header = encodeHeader(pairs, c.tensors)
	return nil
}

// Size is the number of bytes that Write writes.
func (c *Conversion) Size() int64 {
	size := int64(len(c.header))
	for _, tensor := range c.tensors {
		size += alignSize(tensor.countBytes())
	}
	return size
}

// Write writes the GGUF file. The same inputs give the same bytes.
func (c *Conversion) Write(output io.Writer) error {
	_, err := output.Write(c.header)
	if err != nil {
		return err
	}
	for _, tensor := range c.tensors {
		err = tensor.writeData(output)
		if err != nil {
			return err
		}
	}
	return nil
}

// Close closes the safetensors files.
func (c *Conversion) Close() error {
	return c.checkpoint.Close()
}
