package ollama

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"specalign/internal/inference"
	"specalign/internal/inference/modeltest"
)

// chatModel has an architecture that only Ollama converts.
func chatModel() map[string]string {
	return map[string]string{
		"config.json":       `{"model_type": "gemma2", "max_position_embeddings": 32768}`,
		"model.safetensors": "weights",
	}
}

func prepare(t *testing.T, s *Server, name string) Model {
	t.Helper()
	loaded, err := loadModel(t, s, name)
	must(t, err)
	if loaded.BaseURL != s.URL() {
		t.Errorf("BaseURL is %q, expected %q", loaded.BaseURL, s.URL())
	}
	return Model{Served: loaded.ServedName, Digest: loaded.Digest}
}

func loadModel(t *testing.T, s *Server, name string) (inference.LoadedModel, error) {
	return s.LoadModel(t.Context(), inference.ParseModelRef(name), nil)
}

func TestStoredModel(t *testing.T) {
	s, fake, _ := connectToFake(t, oldVersion)
	fake.models = []listed{{"llama3.2:latest", "aa"}, {"llama3.2:1b", "bb"}, {"specalign:1234", "cc"}}
	for name, want := range map[string]Model{
		"llama3.2":    {"llama3.2:latest", "aa"},
		"Llama3.2:1B": {"llama3.2:1b", "bb"},
	} {
		if got := prepare(t, s, name); got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
	_, err := loadModel(t, s, "llama3.2:3b")
	wantError(t, err, true, "`ollama pull llama3.2:3b`", "has: llama3.2:1b, llama3.2)")
}

func TestImportSettings(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"chat":          {nil, "q8_0 map[num_ctx:8192 repeat_penalty:1] [config.json model.safetensors]"},
		"short context": {map[string]string{"config.json": `{"text_config": {"max_position_embeddings": 2048}}`}, "q8_0 map[num_ctx:2048 repeat_penalty:1] [config.json model.safetensors]"},
		"bert": {
			map[string]string{"config.json": `{"model_type": "nomic_bert", "max_position_embeddings": 512}`},
			" map[num_ctx:512 repeat_penalty:1] [config.json model.safetensors]",
		},
		"pooled": {map[string]string{"modules.json": "[]", "1_Pooling/config.json": "{}"}, " map[num_ctx:8192 repeat_penalty:1] [1_Pooling/config.json config.json model.safetensors modules.json]"},
	} {
		t.Run(name, func(t *testing.T) {
			s, fake, _ := connectToFake(t, oldVersion)
			m := prepare(t, s, write(t, write(t, t.TempDir(), chatModel()), c.files))
			sent := fake.created[0]
			if got := fmt.Sprint(sent.Quantize+" ", sent.Parameters, slices.Sorted(maps.Keys(sent.Files))); got != c.want || sent.Model != m.Served {
				t.Errorf("imported %s as %s, want %s as %s", got, sent.Model, c.want, m.Served)
			}
		})
	}
}

func TestContentDecidesWhetherToImport(t *testing.T) {
	s, fake, log := connectToFake(t, oldVersion)
	dir := modeltest.NewDecoder("llama").Write(t)
	first := prepare(t, s, dir)
	elsewhere := modeltest.NewDecoder("llama").Write(t)
	write(t, elsewhere, map[string]string{"trainer_state.json": "{}", "checkpoint-1/model.safetensors": "old"})
	if again := prepare(t, s, elsewhere); again != first || len(fake.created) != 1 {
		t.Errorf("the same weights gave %v and then %v, in %d imports", first, again, len(fake.created))
	}
	trained := modeltest.NewDecoder("llama")
	trained.Shapes["lm_head.weight"] = []int{8, 32}
	must(t, os.Rename(filepath.Join(trained.Write(t), "model.safetensors"), filepath.Join(dir, "model.safetensors")))
	changed := prepare(t, s, dir)
	if changed.Served == first.Served || changed.Digest == first.Digest || len(fake.created) != 2 {
		t.Errorf("changed weights gave %v after %v, in %d imports", changed, first, len(fake.created))
	}
	if fake.uploads != 2 {
		t.Errorf("%d uploads, expected one for each import", fake.uploads)
	}
	if strings.Count(log.String(), "level=INFO") != 2 || strings.Contains(log.String(), "WARN") {
		t.Errorf("want a line for each import and no warning, got:\n%s", log)
	}
}

func TestLargeFileIsReadOnlyWhenItChanges(t *testing.T) {
	s, _, _ := connectToFake(t, oldVersion)
	dir := write(t, t.TempDir(), chatModel())
	path := filepath.Join(dir, "model.safetensors")
	must(t, os.Truncate(path, rememberFrom))
	bytesRead := func() (n int64) {
		_, err := s.LoadModel(t.Context(), inference.ParseModelRef(dir), func(label string, done, _ int64) {
			if strings.HasPrefix(label, "reading") {
				n = done
			}
		})
		must(t, err)
		return n
	}
	first, second := bytesRead(), bytesRead()
	must(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
	if touched := bytesRead(); first != rememberFrom || second != 0 || touched != rememberFrom {
		t.Errorf("read %d, %d and, once touched, %d bytes", first, second, touched)
	}
}

func TestRecentTransformersLayout(t *testing.T) {
	for rope, lifted := range map[string]string{
		`{"rope_theta":100000.0,"rope_type":"default"}`:       `"rope_theta":100000.0`,
		`{"factor":32,"rope_theta":5e5,"rope_type":"llama3"}`: `"rope_scaling":{"factor":32,"rope_theta":5e5,"rope_type":"llama3"},"rope_theta":5e5`,
	} {
		s, fake, _ := connectToFake(t, oldVersion)
		prepare(t, s, write(t, t.TempDir(), map[string]string{
			"config.json":           `{"rope_parameters":` + rope + `}`,
			"tokenizer_config.json": `{"model_max_length": 1000000000000000019884624838656}`,
			"chat_template.jinja":   "{{ messages }}",
			"model.safetensors":     "weights",
		}))
		for name, want := range map[string]string{
			"config.json":           `{"rope_parameters":` + rope + `,` + lifted + `}`,
			"tokenizer_config.json": `{"chat_template":"{{ messages }}","model_max_length":1000000000000000019884624838656}`,
		} {
			if got := string(fake.blobs[fake.created[0].Files[name]]); got != want {
				t.Errorf("%s was sent as %s, want %s", name, got, want)
			}
		}
	}
}

func TestUnknownChatTemplateWarnsOnEveryRun(t *testing.T) {
	s, _, log := connectToFake(t, oldVersion)
	dir := write(t, t.TempDir(), chatModel())
	prepare(t, s, dir)
	prepare(t, s, dir)
	prepare(t, s, write(t, dir, map[string]string{"modules.json": "[]"})) // an embedder needs no template
	if n := strings.Count(log.String(), `WARN msg="Ollama does not know the chat template of `+dir); n != 2 {
		t.Errorf("%d warnings, want 2:\n%s", n, log)
	}
}

func TestHubModelIsTheSameAsItsFolder(t *testing.T) {
	s, _, _ := connectToFake(t, oldVersion)
	mux := http.NewServeMux()
	var entries []string
	for name, content := range chatModel() {
		entries = append(entries, fmt.Sprintf(`{"type":"file","path":%q,"size":%d,"lfs":{"oid":"%x"}}`, name, len(content), sha256.Sum256([]byte(content))))
	}
	commit := strings.Repeat("a", 40)
	for path, body := range map[string]string{
		"/api/models/org/m":                               `{"sha":"` + commit + `"}`,
		"/api/models/org/m/tree/" + commit:                "[" + strings.Join(entries, ",") + "]",
		"/org/m/resolve/" + commit + "/config.json":       chatModel()["config.json"],
		"/org/m/resolve/" + commit + "/model.safetensors": chatModel()["model.safetensors"],
	} {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(body)) })
	}
	web := httptest.NewServer(mux)
	defer web.Close()
	t.Setenv("HF_ENDPOINT", web.URL)
	t.Setenv("HOME", t.TempDir())
	write(t, filepath.Join(os.Getenv("HOME"), "m"), chatModel())
	if downloaded, local := prepare(t, s, "hf:org/m"), prepare(t, s, "~/m"); downloaded != local {
		t.Errorf("got %v from the hub and %v from a folder", downloaded, local)
	}
}

func TestUnusableFolder(t *testing.T) {
	s, _, _ := connectToFake(t, oldVersion)
	for want, files := range map[string]map[string]string{
		"no such file":         nil,
		"no .safetensors":      {"config.json": "{}", "pytorch_model.bin": "x"},
		"LoRA adapter":         {"adapter_config.json": "{}", "adapter_model.safetensors": "x"},
		"no config.json":       {"model.safetensors": "x"},
		"config.json:1: not v": {"config.json": "{", "model.safetensors": "x"},
		"should be a file":     {"config.json": "{}", "model.safetensors/x": "x"},
	} {
		_, err := loadModel(t, s, write(t, filepath.Join(t.TempDir(), "m"), files))
		wantError(t, err, true, want)
	}
}

func TestUnchangedFileIsUploadedOnce(t *testing.T) {
	s, fake, _ := connectToFake(t, oldVersion)
	directory := write(t, t.TempDir(), chatModel())
	prepare(t, s, directory)
	prepare(t, s, write(t, directory, map[string]string{"model.safetensors": "trained"}))
	if fake.uploads != 3 {
		t.Errorf("%d uploads, expected 3: config.json did not change", fake.uploads)
	}
}

func TestRefusedImportSaysWhy(t *testing.T) {
	s, fake, _ := connectToFake(t, oldVersion)
	fake.failure = "unsupported architecture\x1b[2J"
	_, err := loadModel(t, s, write(t, t.TempDir(), chatModel()))
	wantError(t, err, false, "unsupported architecture", "ollama pull")
}
