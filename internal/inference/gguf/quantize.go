package gguf

import (
	"encoding/binary"
	"math"
)

const (
	// quantizationBlockSize is the number of values that share one scale in Q8_0 and Q4_0.
	quantizationBlockSize = 32
	maxFloat16            = 65504
)

// tensorType is one of ggml's storage formats.
type tensorType struct {
	// id is the ggml_type of a tensor, and fileType is general.file_type for a file of mostly such tensors.
	id, fileType uint32
	// A block of blockSize values occupies blockBytes bytes.
	blockSize, blockBytes int64
	// encode appends a whole number of blocks to output.
	encode func(output []byte, values []float32) []byte
}

var (
	typeF32 = tensorType{id: 0, fileType: 0, blockSize: 1, blockBytes: 4, encode: appendF32}
	typeF16 = tensorType{id: 1, fileType: 1, blockSize: 1, blockBytes: 2, encode: appendF16}
	typeQ4  = tensorType{id: 2, fileType: 2, blockSize: quantizationBlockSize, blockBytes: 18, encode: appendQ4}
	typeQ8  = tensorType{id: 8, fileType: 7, blockSize: quantizationBlockSize, blockBytes: 34, encode: appendQ8}

	typesByQuantization = map[string]tensorType{"f16": typeF16, "q4_0": typeQ4, "q8_0": typeQ8}
)

func appendF32(output []byte, values []float32) []byte {
	for _, value := range values {
		output = binary.LittleEndian.AppendUint32(output, math.Float32bits(value))
	}
	return output
}

func appendF16(output []byte, values []float32) []byte {
	for _, value := range values {
		output = binary.LittleEndian.AppendUint16(output, encodeFloat16(value))
	}
	return output
}

// appendQ8 writes each block as a float16 scale and 32 signed bytes, where value = scale * byte.
func appendQ8(output []byte, values []float32) []byte {
	for ; len(values) > 0; values = values[quantizationBlockSize:] {
		block := (*[quantizationBlockSize]float32)(values)
		scale := float32(math.Abs(float64(findLargestMagnitude(block)))) / 127
		inverse := invertScale(scale)
		var codes [quantizationBlockSize]byte
		for i, value := range block {
			// The offset makes the sum positive, so that truncation rounds to the nearest integer.
			codes[i] = byte(int32(float32(value*inverse)+128.5) - 128)
		}
		output = binary.LittleEndian.AppendUint16(output, encodeFloat16(scale))
		output = append(output, codes[:]...)
	}
	return output
}

// appendQ4 writes each block as a float16 scale and 32 nibbles, where value = scale * (nibble - 8).
// The low nibbles hold the first half of the block. The value of largest magnitude maps to nibble 0.
func appendQ4(output []byte, values []float32) []byte {
	const halfBlock = quantizationBlockSize / 2
	for ; len(values) > 0; values = values[quantizationBlockSize:] {
		block := (*[quantizationBlockSize]float32)(values)
		scale := findLargestMagnitude(block) / -8
		inverse := invertScale(scale)
		var codes [halfBlock]byte
		for i := range codes {
			// The float32 conversions prevent fused multiply-add, so that every CPU writes the same bytes.
			low := min(15, int32(float32(block[i]*inverse)+8.5))
			high := min(15, int32(float32(block[i+halfBlock]*inverse)+8.5))
			codes[i] = byte(low | high<<4)
		}
		output = binary.LittleEndian.AppendUint16(output, encodeFloat16(scale))
		output = append(output, codes[:]...)
	}
	return output
}

// findLargestMagnitude returns the first value of largest magnitude, with its sign.
func findLargestMagnitude(block *[quantizationBlockSize]float32) float32 {
	var largest uint32
	for _, value := range block {
		bits := math.Float32bits(value)
		if bits<<1 > largest<<1 { // the shift drops the sign bit
			largest = bits
		}
	}
	return math.Float32frombits(largest)
}

// invertScale returns 0 for a scale that is 0 as a float16, whose reciprocal could overflow.
func invertScale(scale float32) float32 {
	if math.Abs(float64(scale)) < 0x1p-25 {
		return 0
	}
	return 1 / scale
}

// encodeFloat16 rounds to the nearest binary16 value, ties to even. The magnitude of value must not exceed maxFloat16.
func encodeFloat16(value float32) uint16 {
	bits := math.Float32bits(value)
	sign := uint16(bits>>16) & 0x8000
	magnitude := bits & 0x7fffffff
	if math.Float32frombits(magnitude) < 0x1p-14 { // subnormal: a multiple of 2^-24
		return sign | uint16(math.RoundToEven(float64(math.Float32frombits(magnitude))*0x1p24))
	}
	const biasDifference = (127 - 15) << 23
	rounded := magnitude - biasDifference + 0xfff + magnitude>>13&1
	return sign | uint16(rounded>>13)
}
