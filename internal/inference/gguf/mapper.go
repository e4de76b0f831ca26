package gguf

import (
	"maps"
	"regexp"
	"slices"

	"specalign/internal/fault"
	"specalign/internal/inference/safetensors"
)

// unusedTensor matches cached buffers and task heads, which inference does not read.
var unusedTensor = regexp.MustCompile(`\.rotary_emb\.inv_freq$|^(bert\.)?(embeddings\.position_ids$|pooler\.)|^cls\.`)

// tensorMapper assigns a checkpoint's tensors to their GGUF names and checks their shapes.
// It keeps the first error, which finish returns.
type tensorMapper struct {
	// remaining holds the tensors that have not been assigned.
	remaining map[string]safetensors.Tensor
	// storage is the format of matrices.
	storage tensorType
	tensors []outputTensor
	err     error
}

func (m *tensorMapper) hasTensor(sourceName string) bool {
	_, exists := m.remaining[sourceName]
	return exists
}

// addTensor assigns the tensor sourceName to output. A zero output.storage selects the mapper's format.
func (m *tensorMapper) addTensor(sourceName string, output outputTensor) {
	if m.err != nil {
		return
	}
	source, exists := m.remaining[sourceName]
	switch {
	case !exists:
		m.err = fault.Input("the weights have no tensor %s, which config.json requires; check that every shard is present", sourceName)
		return
	case !source.IsFloat():
		m.err = newUnsupportedError("dtype %.20q (tensor %s)", source.DType, sourceName)
		return
	case !slices.Equal(source.Shape, output.shape):
		shape := source.Shape[:min(len(source.Shape), 8)]
		m.err = fault.Input("tensor %s has shape %d, but config.json requires %d", sourceName, shape, output.shape)
		return
	}
	delete(m.remaining, sourceName)
	output.source = source
	if output.storage.encode == nil {
		output.storage = m.storage
	}
	if len(output.shape) == 1 {
		output.storage = typeF32
	} else if output.countColumns()%output.storage.blockSize != 0 {
		output.storage = typeF16
	}
	m.tensors = append(m.tensors, output)
}

// addModule assigns the weight of a linear or normalization module, and its bias if it has one.
func (m *tensorMapper) addModule(sourceName, name string, rotaryHeadSize int64, shape ...int64) {
	m.addTensor(sourceName+".weight", outputTensor{name: name + ".weight", shape: shape, rotaryHeadSize: rotaryHeadSize})
	if m.hasTensor(sourceName + ".bias") {
		m.addTensor(sourceName+".bias", outputTensor{name: name + ".bias", shape: shape[:1], rotaryHeadSize: rotaryHeadSize})
	}
}

// finish fails if a tensor is unassigned, because dropping it would serve a different model.
func (m *tensorMapper) finish() ([]outputTensor, error) {
	if m.err != nil {
		return nil, m.err
	}
	for _, name := range slices.Sorted(maps.Keys(m.remaining)) {
		if !unusedTensor.MatchString(name) {
			return nil, newUnsupportedError("the tensor %.100q", name)
		}
	}
	return m.tensors, nil
}
