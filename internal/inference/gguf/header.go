package gguf

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
)

const (
	magic         = "GGUF"
	formatVersion = 3
	// alignment is the default of general.alignment, in bytes.
	alignment = 32

	chatTemplateKey = "tokenizer.chat_template"
)

// The type tags of metadata values.
const (
	tagUint32  = 4
	tagInt32   = 5
	tagFloat32 = 6
	tagBool    = 7
	tagString  = 8
	tagArray   = 9
)

// metadata holds the key-value pairs of a header. appendValue lists the permitted types.
type metadata map[string]any

// encodeHeader returns everything that precedes the tensor data, padding included.
func encodeHeader(pairs metadata, tensors []outputTensor) []byte {
	header := binary.LittleEndian.AppendUint32([]byte(magic), formatVersion)
	header = binary.LittleEndian.AppendUint64(header, uint64(len(tensors)))
	header = binary.LittleEndian.AppendUint64(header, uint64(len(pairs)))
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		header = appendString(header, key)
		header = appendValue(header, pairs[key])
	}
	var offset int64
	for _, tensor := range tensors {
		header = appendString(header, tensor.name)
		header = binary.LittleEndian.AppendUint32(header, uint32(len(tensor.shape)))
		for _, dimension := range slices.Backward(tensor.shape) { // GGUF lists the innermost dimension first
			header = binary.LittleEndian.AppendUint64(header, uint64(dimension))
		}
		header = binary.LittleEndian.AppendUint32(header, tensor.storage.id)
		header = binary.LittleEndian.AppendUint64(header, uint64(offset))
		offset += alignSize(tensor.countBytes())
	}
	return append(header, make([]byte, countPadding(int64(len(header))))...)
}

func countPadding(size int64) int64 {
	return (alignment - size%alignment) % alignment
}

func alignSize(size int64) int64 {
	return size + countPadding(size)
}

func appendValue(output []byte, value any) []byte {
	switch value := value.(type) {
	case uint32:
		return binary.LittleEndian.AppendUint32(appendTag(output, tagUint32), value)
	case float32:
		return binary.LittleEndian.AppendUint32(appendTag(output, tagFloat32), math.Float32bits(value))
	case bool:
		return appendBool(appendTag(output, tagBool), value)
	case string:
		return appendString(appendTag(output, tagString), value)
	case []string:
		return appendArray(output, tagString, value, appendString)
	case []bool:
		return appendArray(output, tagBool, value, appendBool)
	case []int32:
		return appendArray(output, tagInt32, value, appendInt32)
	default:
		panic(fmt.Sprintf("gguf: metadata value of type %T", value))
	}
}

func appendArray[T any](output []byte, elementTag uint32, elements []T, appendElement func([]byte, T) []byte) []byte {
	output = appendTag(appendTag(output, tagArray), elementTag)
	output = binary.LittleEndian.AppendUint64(output, uint64(len(elements)))
	for _, element := range elements {
		output = appendElement(output, element)
	}
	return output
}

func appendTag(output []byte, tag uint32) []byte {
	return binary.LittleEndian.AppendUint32(output, tag)
}

func appendInt32(output []byte, value int32) []byte {
	return binary.LittleEndian.AppendUint32(output, uint32(value))
}

func appendString(output []byte, text string) []byte {
	return append(binary.LittleEndian.AppendUint64(output, uint64(len(text))), text...)
}

func appendBool(output []byte, value bool) []byte {
	if value {
		return append(output, 1)
	}
	return append(output, 0)
}
