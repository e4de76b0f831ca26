package huggingface

import (
	"errors"
	"os"
	"strings"
	"testing"

	"specalign/internal/fault"
)

func TestSelectFiles(t *testing.T) {
	for _, testCase := range []struct{ paths, quantization, expected string }{
		{"config.json m-Q4_K_M.gguf m-Q8_0.gguf mmproj-Q8_0.gguf", "", "m-Q8_0.gguf"},
		{"m.Q4_0.gguf m.Q4_K_M.gguf", "", "m.Q4_K_M.gguf"},
		{"README.md only.gguf", "", "only.gguf"},
		{"m-BF16.gguf m-F16.gguf", "f16", "m-F16.gguf"},
		{"a-Q8_0.gguf sub/b-Q8_0.gguf", "b-q8_0.gguf", "sub/b-Q8_0.gguf"},
		{"m-Q4_0.gguf model.safetensors", "q4_0", "model.safetensors"},
		{"m-Q5_K_M.gguf model.safetensors", "q5_k_m", "m-Q5_K_M.gguf"},
	} {
		actual, err := selectFiles(strings.Fields(testCase.paths), testCase.quantization)
		if err != nil || strings.Join(actual, " ") != testCase.expected {
			t.Errorf("%+v: got %q (%v)", testCase, actual, err)
		}
	}
}

func TestSelectFilesErrors(t *testing.T) {
	for _, testCase := range []struct{ paths, quantization, expected string }{
		{"m-Q8_0.gguf", "q4_0", `["m-Q8_0.gguf"]`},
		{"a-Q8_0.gguf b-Q8_0.gguf", "q8_0", "2 GGUF files match"},
		{"m-Q2_K.gguf m-Q3_K.gguf", "", `["m-Q2_K.gguf" "m-Q3_K.gguf"]`},
		{"m-Q8_0-00001-of-00002.gguf m-Q8_0-00002-of-00002.gguf", "q8_0", "split GGUF"},
		{"model.safetensors", "q4_k_m", "use q8_0, q4_0, f16"},
	} {
		_, err := selectFiles(strings.Fields(testCase.paths), testCase.quantization)
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), testCase.expected) {
			t.Errorf("%+v: got %v", testCase, err)
		}
	}
}

func TestEachGGUFQuantizationIsCachedSeparately(t *testing.T) {
	hub := newHub(t)
	hub.files = map[string]string{"m-Q8_0.gguf": "8 bits", "m-Q4_0.gguf": "4 bits"}
	for range 2 {
		for quantization, expected := range map[string]string{"": "8 bits", "q4_0": "4 bits"} {
			path, err := Download(t.Context(), repo, quantization, nil)
			must(t, err)
			content, err := os.ReadFile(path)
			if string(content) != expected {
				t.Errorf("quantization %q gave %q (%v), expected %q", quantization, content, err, expected)
			}
		}
		hub.Close() // the second iteration has only the cache
	}
	_, err := Download(t.Context(), repo, "../x", nil)
	wantFailure(t, err, true, "is not a quantization")
}
