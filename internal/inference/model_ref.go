// Package inference describes the local models that a backend loads and serves.
package inference

import (
	"os"
	"slices"
	"strings"
)

// Source says where the weights of a model come from.
type Source int

const (
	// SourceBackend is a model that the backend already stores, such as llama3.2:3b.
	SourceBackend Source = iota
	// SourceHub is a Hugging Face repository.
	SourceHub
	// SourcePath is a safetensors directory or a GGUF file.
	SourcePath
)

// Quantizations lists the formats that safetensors weights can be converted to. The first is the default.
var Quantizations = []string{"q8_0", "q4_0", "f16"}

// ModelRef is a parsed model name.
type ModelRef struct {
	// Name is the name as the user wrote it.
	Name   string
	Source Source
	// Location is the backend's model name, ORG/NAME or a path, according to Source.
	Location string
	// Quantization is the lower-case :QUANTIZATION suffix, or empty.
	Quantization string
}

// ParseModelRef parses hf:ORG/NAME[:QUANTIZATION], PATH[:QUANTIZATION] or the name of a model that the backend stores.
func ParseModelRef(name string) ModelRef {
	repository, isHub := strings.CutPrefix(name, "hf:")
	if isHub {
		location, quantization, _ := strings.Cut(repository, ":")
		return ModelRef{Name: name, Source: SourceHub, Location: location, Quantization: strings.ToLower(quantization)}
	}
	if !IsLocalWeights(name) {
		return ModelRef{Name: name, Source: SourceBackend, Location: name}
	}
	ref := ModelRef{Name: name, Source: SourcePath, Location: name}
	colonIndex := strings.LastIndex(name, ":")
	suffix := strings.ToLower(name[colonIndex+1:])
	_, statErr := os.Stat(name)
	if colonIndex > 0 && statErr != nil && slices.Contains(Quantizations, suffix) {
		ref.Location = name[:colonIndex]
		ref.Quantization = suffix
	}
	return ref
}

// IsPath reports whether name is written like a path.
func IsPath(name string) bool {
	return slices.ContainsFunc([]string{"./", "../", "/", "~/"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// IsGGUF reports whether path has the extension of a GGUF file.
func IsGGUF(path string) bool {
	return strings.HasSuffix(strings.ToLower(path), ".gguf")
}

// IsLocalWeights reports whether name refers to local weights: it is a directory or a GGUF file, or it is written like a path.
func IsLocalWeights(name string) bool {
	info, err := os.Stat(name)
	return IsPath(name) || err == nil && (info.IsDir() || IsGGUF(name))
}
