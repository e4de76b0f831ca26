package gguf

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"

	"specalign/internal/inference/safetensors"
)

// decodeValues implements the four storage formats from their definitions.
func decodeValues(typeID uint32, data []byte, count int) []float32 {
	readFloat16 := func(data []byte) float32 { return safetensors.DecodeFloat16(binary.LittleEndian.Uint16(data)) }
	values := make([]float32, count)
	for i := range values {
		switch typeID {
		case 0:
			values[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))
		case 1:
			values[i] = readFloat16(data[2*i:])
		case 2:
			block := data[i/32*18:]
			nibble := block[2+i%16] >> (i % 32 / 16 * 4) & 15
			values[i] = readFloat16(block) * (float32(nibble) - 8)
		case 8:
			block := data[i/32*34:]
			values[i] = readFloat16(block) * float32(int8(block[2+i%32]))
		}
	}
	return values
}

func TestQuantizationErrorIsBounded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	values := make([]float32, 100*quantizationBlockSize)
	for i := 2 * quantizationBlockSize; i < len(values); i++ { // the first block stays zero
		values[i] = random.Float32()*2 - 1
	}
	values[quantizationBlockSize] = 1e-40 // the second block's scale has no finite reciprocal
	// For values in [-1, 1], rounding to nearest has a mean error of a quarter of the step.
	for quantization, step := range map[string]float64{"q8_0": 1.0 / 127, "q4_0": 1.0 / 8, "f16": 0x1p-11} {
		storage := typesByQuantization[quantization]
		encoded := storage.encode(nil, values)
		if int64(len(encoded)) != int64(len(values))/storage.blockSize*storage.blockBytes {
			t.Fatalf("%s: %d values were encoded in %d bytes", quantization, len(values), len(encoded))
		}
		var totalError float64
		for i, decoded := range decodeValues(storage.id, encoded, len(values)) {
			difference := math.Abs(float64(decoded - values[i]))
			totalError += difference
			if difference > step || math.IsNaN(difference) {
				t.Fatalf("%s: value %d is %g, expected %g", quantization, i, decoded, values[i])
			}
		}
		meanError := totalError / float64(len(values))
		if meanError > 0.3*step {
			t.Errorf("%s: the mean error is %g, with a step of %g", quantization, meanError, step)
		}
	}
}

func TestEncodeFloat16RoundsToNearestEven(t *testing.T) {
	for bits := range uint16(0x7bff) {
		value := safetensors.DecodeFloat16(bits)
		midpoint := (value + safetensors.DecodeFloat16(bits+1)) / 2
		if encodeFloat16(value) != bits || encodeFloat16(-value) != bits|0x8000 {
			t.Fatalf("%g does not encode to %#04x", value, bits)
		}
		if encodeFloat16(midpoint) != bits+bits&1 {
			t.Fatalf("the midpoint above %#04x encodes to %#04x", bits, encodeFloat16(midpoint))
		}
	}
}
