package ollama

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"text/template"

	"specalign/internal/fault"
)

// The versions that fakeOllama imitates. The behavior of currentVersion follows Ollama's server/create.go.
const (
	oldVersion     = "0.24.0"
	currentVersion = "0.40.26"
)

// fakeOllama keeps a store in memory, and refuses what the real one refuses.
type fakeOllama struct {
	version string
	mu      sync.Mutex
	blobs   map[string][]byte
	models  []listed
	created []creation
	uploads int
	// failure, if set, is the error that an import ends with.
	failure string
}

func (f *fakeOllama) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	reply := func(status int, key string, value any) {
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(map[string]any{key: value})
	}
	digest := strings.TrimPrefix(r.URL.Path, "/api/blobs/")
	body, _ := io.ReadAll(r.Body)
	switch r.Method + " " + r.URL.Path {
	case "GET /api/version":
		reply(200, "version", f.version)
	case "GET /api/tags":
		reply(200, "models", f.models)
	case "POST /api/show":
		reply(200, "template", f.findTemplate(body))
	case "HEAD /api/blobs/" + digest:
		if f.blobs[digest] == nil {
			w.WriteHeader(404)
		}
	case "POST /api/blobs/" + digest:
		if digest != fmt.Sprintf("sha256:%x", sha256.Sum256(body)) {
			reply(400, "error", "digest mismatch")
			return
		}
		f.blobs[digest] = body
		f.uploads++
		w.WriteHeader(201)
	case "POST /api/create":
		status, err := f.create(body)
		if err != nil {
			reply(status, "error", err.Error())
			return
		}
		reply(200, "status", "success")
	default:
		http.NotFound(w, r)
	}
}

func (f *fakeOllama) create(body []byte) (status int, err error) {
	var c creation
	err = json.Unmarshal(body, &c)
	if err != nil {
		return 400, err
	}
	isGGUF := false
	for name, digest := range c.Files {
		if f.blobs[digest] == nil {
			return 400, errors.New("no blob for " + name)
		}
		if strings.HasSuffix(name, ".gguf") {
			isGGUF = true
			if !bytes.HasPrefix(f.blobs[digest], []byte("GGUF")) {
				return 400, errors.New("supplied file was not in GGUF format")
			}
		}
	}
	_, err = parseTemplate(c.Template)
	switch {
	case err != nil:
		return 400, err
	case f.version == currentVersion && c.Quantize != "":
		return 400, fmt.Errorf("unsupported quantize type %q", c.Quantize)
	case f.version == currentVersion && !isGGUF:
		return 503, errors.New("the MLX runtime is unavailable")
	case c.Quantize != "" && c.Quantize != "q8_0":
		return 500, fmt.Errorf("unsupported quantization type %s", c.Quantize)
	case f.failure != "":
		return 500, errors.New(f.failure)
	}
	f.created = append(f.created, c)
	f.models = append(f.models, listed{c.Model, "differs from machine to machine"})
	return 200, nil
}

// findTemplate returns the Go template of the model that an /api/show request names, or Ollama's placeholder.
func (f *fakeOllama) findTemplate(body []byte) string {
	for _, c := range f.created {
		if c.Template != "" && bytes.Contains(body, []byte(c.Model)) {
			return c.Template
		}
	}
	return "{{ .Prompt }}"
}

// parseTemplate provides the one function of Ollama's that the chat templates call.
func parseTemplate(text string) (*template.Template, error) {
	encodeJSON := func(value any) (string, error) {
		encoded, err := json.Marshal(value)
		return string(encoded), err
	}
	return template.New("").Funcs(template.FuncMap{"json": encodeJSON}).Parse(text)
}

// connectToFake gives the test an empty cache and a server of the given version with an empty store.
func connectToFake(t *testing.T, version string) (*Server, *fakeOllama, *bytes.Buffer) {
	t.Helper()
	t.Setenv("SPECALIGN_CACHE", t.TempDir())
	t.Setenv("PATH", t.TempDir())
	t.Setenv("HF_TOKEN", "")
	t.Setenv("HF_TOKEN_PATH", filepath.Join(t.TempDir(), "token"))
	fake, log := &fakeOllama{version: version, blobs: map[string][]byte{}}, &bytes.Buffer{}
	web := httptest.NewServer(fake)
	t.Cleanup(web.Close)
	s, err := Connect(t.Context(), web.URL+"/v1/", slog.New(slog.NewTextHandler(log, nil)))
	must(t, err)
	return s, fake, log
}

func write(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, input bool, parts ...string) {
	t.Helper()
	if err == nil || errors.Is(err, fault.ErrInput) != input {
		t.Fatalf("got %v, want an error with input=%v", err, input)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q lacks %q", err, part)
		}
	}
	if strings.Contains(err.Error(), "\x1b") {
		t.Errorf("%q holds a terminal escape", err)
	}
}
