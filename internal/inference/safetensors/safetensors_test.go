package safetensors

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"specalign/internal/fault"
	"specalign/internal/inference/modeltest"
)

func openContents(t *testing.T, contents ...string) (*Checkpoint, error) {
	t.Helper()
	var paths []string
	for _, content := range contents {
		path := filepath.Join(t.TempDir(), "model.safetensors")
		err := os.WriteFile(path, []byte(content), 0o644)
		if err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	return Open(paths)
}

func encodeTensor(dtype, shape, offsets, data string) string {
	header := fmt.Sprintf(`{"__metadata__": {"format": "pt"}, "w": {"dtype": %q, "shape": %s, "data_offsets": %s}}`, dtype, shape, offsets)
	return modeltest.EncodeSafetensors(header, data)
}

func TestReadFloatsDecodesEachDType(t *testing.T) {
	for dtype, data := range map[string]string{
		"F32":  "\x00\x00\x00\x00" + "\x00\x00\x80\x3f" + "\x00\x00\x20\xc0",
		"BF16": "\x00\x00" + "\x80\x3f" + "\x20\xc0",
		"F16":  "\x00\x00" + "\x00\x3c" + "\x00\xc1",
	} {
		checkpoint, err := openContents(t, encodeTensor(dtype, "[3]", fmt.Sprintf("[1, %d]", 1+len(data)), "x"+data))
		if err != nil {
			t.Fatal(err)
		}
		values := make([]float32, 2)
		err = errors.Join(checkpoint.Tensors["w"].ReadFloats(values, 1), checkpoint.Close())
		if err != nil || !slices.Equal(values, []float32{1, -2.5}) {
			t.Errorf("%s: got %v (%v), expected [1 -2.5]", dtype, values, err)
		}
	}
}

func TestDecodeFloat16Extremes(t *testing.T) {
	for bits, expected := range map[uint16]float64{0x0001: 0x1p-24, 0x7bff: 65504, 0xfc00: math.Inf(-1)} {
		actual := float64(DecodeFloat16(bits))
		if actual != expected {
			t.Errorf("%#04x: got %g, expected %g", bits, actual, expected)
		}
	}
}

func TestOpenRejectsCorruptFiles(t *testing.T) {
	valid := encodeTensor("F32", "[1]", "[0, 4]", "1234")
	const entry = `{"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}`
	for name, testCase := range map[string]struct {
		contents []string
		expected string
	}{
		"empty":              {[]string{""}, "header length"},
		"Git LFS pointer":    {[]string{"version https://git-lfs.example/spec/v1"}, "header length"},
		"maximum length":     {[]string{strings.Repeat("\xff", 16)}, "header length"},
		"array header":       {[]string{modeltest.EncodeSafetensors("[]", "")}, "not a JSON object"},
		"truncated":          {[]string{valid[:len(valid)-1]}, "not a range within the 3 bytes"},
		"negative offset":    {[]string{encodeTensor("F32", "[1]", "[-4, 0]", "1234")}, "not a range"},
		"reversed offsets":   {[]string{encodeTensor("F32", "[1]", "[4, 0]", "1234")}, "not a range"},
		"no offsets":         {[]string{encodeTensor("F32", "[1]", "[]", "1234")}, "not a range"},
		"negative dimension": {[]string{encodeTensor("F32", "[-1, -1]", "[0, 4]", "1234")}, "out of range"},
		"overflow":           {[]string{encodeTensor("F32", "[4294967296, 4294967296]", "[0, 0]", "")}, "out of range"},
		"size mismatch":      {[]string{encodeTensor("F32", "[2]", "[0, 4]", "1234")}, "needs 8 bytes"},
		"overlap":            {[]string{modeltest.EncodeSafetensors(`{"a": `+entry+`, "b": `+entry+`}`, "1234")}, "overlap"},
		"duplicate":          {[]string{valid, valid}, "also in another file"},
	} {
		_, err := openContents(t, testCase.contents...)
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), testCase.expected) {
			t.Errorf("%s: got %v, expected an input error with %q", name, err, testCase.expected)
		}
	}
}
