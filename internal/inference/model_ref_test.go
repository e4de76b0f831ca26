package inference

import (
	"errors"
	"os"
	"testing"
)

func TestParseModelRef(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(
		os.Mkdir("trained", 0o755), os.Mkdir("named:q4_0", 0o755), os.WriteFile("notes", nil, 0o644), os.WriteFile("m.gguf", nil, 0o644),
	)
	if err != nil {
		t.Fatal(err)
	}
	for _, expected := range []ModelRef{
		{"hf:org/name", SourceHub, "org/name", ""},
		{"hf:org/name-GGUF:Q4_K_M", SourceHub, "org/name-GGUF", "q4_k_m"},
		{"trained", SourcePath, "trained", ""},
		{"m.gguf", SourcePath, "m.gguf", ""},
		{"./trained:Q4_0", SourcePath, "./trained", "q4_0"},
		{"./named:q4_0", SourcePath, "./named:q4_0", ""},
		{"./missing:12", SourcePath, "./missing:12", ""},
		{"../missing", SourcePath, "../missing", ""},
		{"/missing", SourcePath, "/missing", ""},
		{"~/missing", SourcePath, "~/missing", ""},
		{"notes", SourceBackend, "notes", ""},
		{"llama3.2:q4_0", SourceBackend, "llama3.2:q4_0", ""},
		{"user/model", SourceBackend, "user/model", ""},
		{"", SourceBackend, "", ""},
	} {
		actual := ParseModelRef(expected.Name)
		if actual != expected {
			t.Errorf("got %+v, expected %+v", actual, expected)
		}
		if IsLocalWeights(expected.Name) != (expected.Source == SourcePath) {
			t.Errorf("IsLocalWeights(%q) disagrees with the source %d", expected.Name, expected.Source)
		}
	}
}
