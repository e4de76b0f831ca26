package gguf

import (
	"io"
	"math"

	"specalign/internal/fault"
)

// chunkElements bounds the number of values that are in memory at once.
const chunkElements = 1 << 18

// floatReader is the source of a tensor's values: a safetensors.Tensor or computedValues.
type floatReader interface {
	ReadFloats(values []float32, firstIndex int64) error
}

// computedValues is a tensor that the checkpoint does not store.
type computedValues []float32

func (c computedValues) ReadFloats(values []float32, firstIndex int64) error {
	copy(values, c[firstIndex:])
	return nil
}

// outputTensor is a vector or matrix of the GGUF file.
type outputTensor struct {
	name string
	// shape lists the outermost dimension first.
	shape   []int64
	storage tensorType
	source  floatReader
	// rotaryHeadSize is the number of rows per attention head if the rows need interleaveRows, and otherwise 0.
	rotaryHeadSize int64
}

func (t outputTensor) countColumns() int64 {
	if len(t.shape) == 1 {
		return 1
	}
	return t.shape[1]
}

func (t outputTensor) countBytes() int64 {
	return t.shape[0] * t.countColumns() / t.storage.blockSize * t.storage.blockBytes
}

// writeData writes the encoded values and the padding that follows them.
func (t outputTensor) writeData(output io.Writer) error {
	elementCount := t.shape[0] * t.countColumns()
	chunkSize := min(chunkElements, elementCount)
	var interleaved []float32
	if t.rotaryHeadSize > 0 {
		chunkSize = t.rotaryHeadSize * t.countColumns()
		interleaved = make([]float32, chunkSize)
	}
	buffer := make([]float32, chunkSize)
	var encoded []byte
	for firstIndex := int64(0); firstIndex < elementCount; firstIndex += chunkSize {
		values := buffer[:min(chunkSize, elementCount-firstIndex)]
		err := t.source.ReadFloats(values, firstIndex)
		if err != nil {
			return err
		}
		err = t.validateRange(values)
		if err != nil {
			return err
		}
		if t.rotaryHeadSize > 0 {
			interleaveRows(interleaved, values, t.countColumns())
			values = interleaved
		}
		encoded = t.storage.encode(encoded[:0], values)
		_, err = output.Write(encoded)
		if err != nil {
			return err
		}
	}
	_, err := output.Write(make([]byte, countPadding(t.countBytes())))
	return err
}

func (t outputTensor) validateRange(values []float32) error {
	limit := math.Float32bits(maxFloat16) << 1
	for _, value := range values {
		if math.Float32bits(value)<<1 > limit { // without the sign bit, NaN and infinity compare above every finite value
			return fault.Input("tensor %s contains the value %g; the weights are corrupt, or training diverged", t.name, value)
		}
	}
	return nil
}

// interleaveRows reorders the rows of one attention head. The rotary embedding of transformers pairs row i with
// row i + headSize/2, whereas ggml's pairs adjacent rows for the llama family.
func interleaveRows(output, head []float32, columnCount int64) {
	half := int64(len(head)) / 2
	for offset := int64(0); offset < half; offset += columnCount {
		copy(output[2*offset:], head[offset:offset+columnCount])
		copy(output[2*offset+columnCount:], head[half+offset:half+offset+columnCount])
	}
}
