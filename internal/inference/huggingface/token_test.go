package huggingface

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
)

func TestTokenPrecedence(t *testing.T) {
	hub := newHub(t)
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, name := range []string{"XDG_CACHE_HOME", "HF_HOME", "HF_TOKEN_PATH", "HF_HUB_DISABLE_IMPLICIT_TOKEN"} {
		t.Setenv(name, "")
	}
	for path, token := range map[string]string{
		".cache/huggingface/token": "default", "xdg/huggingface/token": "xdg", "hub/token": "hub", "file": "file",
	} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(home, path)), 0o755))
		must(t, os.WriteFile(filepath.Join(home, path), []byte(token+"\n"), 0o600))
	}
	// Each step overrides the ones before it.
	for _, step := range []struct{ variable, value, expected string }{
		{"HF_TOKEN", "", "Bearer default"},
		{"XDG_CACHE_HOME", filepath.Join(home, "xdg"), "Bearer xdg"},
		{"HF_HOME", "~/hub", "Bearer hub"},
		{"HF_TOKEN_PATH", filepath.Join(home, "file"), "Bearer file"},
		{"HF_HUB_DISABLE_IMPLICIT_TOKEN", "1", ""},
		{"HF_TOKEN", "variable", "Bearer variable"},
	} {
		t.Setenv(step.variable, step.value)
		t.Setenv("SPECALIGN_CACHE", t.TempDir())
		hub.intercept = func(_ http.ResponseWriter, request *http.Request) bool {
			actual := request.Header.Get("Authorization")
			if actual != step.expected {
				t.Errorf("with %s set, Authorization is %q, expected %q", step.variable, actual, step.expected)
			}
			return false
		}
		download(t)
	}
}
