package ollama

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"specalign/internal/inference/gguf"
	"specalign/internal/inference/modeltest"
)

func runWithEachVersion(t *testing.T, test func(t *testing.T, server *Server, fake *fakeOllama, log *bytes.Buffer)) {
	for _, version := range []string{oldVersion, currentVersion} {
		t.Run(version, func(t *testing.T) {
			server, fake, log := connectToFake(t, version)
			test(t, server, fake, log)
		})
	}
}

func (f *fakeOllama) getLastGGUF() []byte {
	return f.blobs[f.created[len(f.created)-1].Files[ggufFileName]]
}

// The digests are those of commit 957d704. Journals and manifests store them.
func TestReleasedDigestsAndImportsAreReused(t *testing.T) {
	runWithEachVersion(t, func(t *testing.T, server *Server, fake *fakeOllama, _ *bytes.Buffer) {
		for digest, files := range map[string]map[string]string{
			"a16d4fa67707eaddb0aab2cbd9917e21": {"config.json": `{"model_type": "llama", "max_position_embeddings": 32768}`},
			"60f557daa9efbb1e07d71d8f83e785f0": {
				"config.json":  `{"model_type": "bert", "max_position_embeddings": 512}`,
				"modules.json": "[]",
			},
			"abb49c4a03806e015a0be06c469c1bcb": {
				"config.json":           `{"model_type": "llama", "rope_parameters": {"rope_theta": 100000.0}}`,
				"tokenizer_config.json": "{}",
				"chat_template.jinja":   "{{ messages }}",
			},
		} {
			expected := Model{Served: "specalign:" + digest[:16], Digest: digest}
			fake.models = []listed{{Name: expected.Served}}
			files["model.safetensors"] = "weights"
			actual := prepare(t, server, write(t, t.TempDir(), files))
			if actual != expected || fake.uploads != 0 {
				t.Errorf("got %v after %d uploads, expected %v after none", actual, fake.uploads, expected)
			}
		}
	})
}

func TestModelJSONFieldNames(t *testing.T) {
	encoded, err := json.Marshal(Model{Served: "s", Digest: "d"})
	if string(encoded) != `{"Served":"s","Digest":"d"}` {
		t.Errorf("manifests would store %s (%v)", encoded, err)
	}
}

func TestSafetensorsAreImportedAsGGUF(t *testing.T) {
	runWithEachVersion(t, func(t *testing.T, server *Server, fake *fakeOllama, log *bytes.Buffer) {
		model := modeltest.NewDecoder("smollm3")
		model.Files["chat_template.jinja"] = smolLM3Jinja
		directory := model.Write(t)
		eightBit := prepare(t, server, directory)
		eightBitSize := len(fake.getLastGGUF())
		if prepare(t, server, directory+":q8_0") != eightBit {
			t.Error("q8_0 is not the default quantization")
		}
		fourBit := prepare(t, server, directory+":q4_0")
		if fourBit.Digest == eightBit.Digest || len(fake.getLastGGUF()) >= eightBitSize {
			t.Errorf("q4_0 gave %v of %d bytes, and q8_0 %v of %d", fourBit, len(fake.getLastGGUF()), eightBit, eightBitSize)
		}
		request := fake.created[1]
		if request.Template != smolLM3Template || bytes.Contains(fake.getLastGGUF(), []byte("tokenizer.chat_template")) {
			t.Errorf("Ollama could use a template with reasoning; the Go template is %q", request.Template)
		}
		parameters := fmt.Sprint(request.Parameters)
		if parameters != "map[num_ctx:64 repeat_penalty:1 stop:[<|im_start|> <|im_end|>]]" {
			t.Errorf("the parameters are %s", parameters)
		}
		prepare(t, server, modeltest.NewEmbedder().Write(t))
		if !bytes.Contains(fake.getLastGGUF(), []byte("bert.pooling_type")) {
			t.Error("the embedder was not converted")
		}
		cacheEntries, err := os.ReadDir(os.Getenv("SPECALIGN_CACHE"))
		if err != nil || len(cacheEntries) > 0 {
			t.Errorf("the cache contains %v (%v), expected no temporary file", cacheEntries, err)
		}
		if strings.Contains(log.String(), "WARN") {
			t.Errorf("unexpected warning:\n%s", log)
		}
	})
}

func TestUnrecognizedJinjaTemplateIsLeftToOllama(t *testing.T) {
	runWithEachVersion(t, func(t *testing.T, server *Server, fake *fakeOllama, log *bytes.Buffer) {
		model := modeltest.NewDecoder("mistral")
		model.Files["chat_template.jinja"] = "[INST]"
		prepare(t, server, model.Write(t))
		if !bytes.Contains(fake.getLastGGUF(), []byte("[INST]")) {
			t.Error("the GGUF file lacks the Jinja template")
		}
		if strings.Contains(log.String(), "upgrade Ollama") != (fake.version == oldVersion) {
			t.Errorf("expected a warning only from the version that cannot render Jinja, got:\n%s", log)
		}
	})
}

func TestUnsupportedArchitectureNamesTheCause(t *testing.T) {
	directory := write(t, t.TempDir(), chatModel())
	server, fake, _ := connectToFake(t, currentVersion)
	_, err := loadModel(t, server, directory)
	wantError(t, err, true, `model_type "gemma2"`, "Ollama 0.40.26 does not convert safetensors", "-GGUF", "ollama pull")
	if fake.uploads != 0 {
		t.Errorf("%d files were uploaded for an import that cannot succeed", fake.uploads)
	}
	server, _, _ = connectToFake(t, oldVersion)
	_, err = loadModel(t, server, directory+":q4_0")
	wantError(t, err, true, `model_type "gemma2"`, "remove :q4_0")
}

func TestCorruptWeightsAreNotUploaded(t *testing.T) {
	runWithEachVersion(t, func(t *testing.T, server *Server, fake *fakeOllama, _ *bytes.Buffer) {
		directory := modeltest.NewDecoder("llama").Write(t)
		write(t, directory, map[string]string{"model.safetensors": "corrupt", "m.gguf": "corrupt"})
		for name, expected := range map[string]string{
			directory:                   "not a valid safetensors file",
			directory + "/m.gguf":       "not a valid GGUF file",
			directory + "/m.gguf:q4_0":  "remove :q4_0",
			directory + "/missing.gguf": "no such file",
		} {
			_, err := loadModel(t, server, name)
			wantError(t, err, true, expected)
		}
		if fake.uploads != 0 {
			t.Errorf("%d uploads, expected none", fake.uploads)
		}
	})
}

// buildGGUF returns a SmolLM3 file that embeds its Jinja template, as published files do.
func buildGGUF(t *testing.T) string {
	t.Helper()
	directory := modeltest.NewDecoder("smollm3").Write(t)
	conversion, err := gguf.Open(gguf.Options{
		Directory: directory, WeightPaths: []string{filepath.Join(directory, "model.safetensors")},
		Quantization: "q4_0", ChatTemplate: smolLM3Jinja, EmbedChatTemplate: true,
	})
	must(t, err)
	defer conversion.Close()
	var content strings.Builder
	must(t, conversion.Write(&content))
	return content.String()
}

func TestGGUFFileAndRepository(t *testing.T) {
	content := buildGGUF(t)
	commit := strings.Repeat("a", 40)
	checksum := sha256.Sum256([]byte(content))
	listing := fmt.Sprintf(`[{"type":"file","path":"m-Q4_0.gguf","size":%d,"lfs":{"oid":"%x"}}]`, len(content), checksum)
	responses := map[string]string{
		"/api/models/org/m-GGUF":                         `{"sha":"` + commit + `"}`,
		"/api/models/org/m-GGUF/tree/" + commit:          listing,
		"/org/m-GGUF/resolve/" + commit + "/m-Q4_0.gguf": content,
	}
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write([]byte(responses[r.URL.Path]))
	}))
	defer hub.Close()
	t.Setenv("HF_ENDPOINT", hub.URL)
	runWithEachVersion(t, func(t *testing.T, server *Server, fake *fakeOllama, _ *bytes.Buffer) {
		downloaded := prepare(t, server, "hf:org/m-GGUF:Q4_0")
		local := prepare(t, server, filepath.Join(write(t, t.TempDir(), map[string]string{"renamed.gguf": content}), "renamed.gguf"))
		if downloaded != local || len(fake.created) != 1 {
			t.Fatalf("got %v from the hub and %v from a file, in %d imports", downloaded, local, len(fake.created))
		}
		if fake.created[0].Template != smolLM3Template || fake.created[0].Parameters["num_ctx"] != 64.0 {
			t.Errorf("the import request is %+v", fake.created[0])
		}
		if string(fake.getLastGGUF()) != strings.Replace(content, "tokenizer.chat_template", "specalign.chat_template", 1) {
			t.Error("the uploaded file should differ from the source only in the key of its Jinja template")
		}
	})
}

func TestValidateGGUF(t *testing.T) {
	for expected, info := range map[string]gguf.Info{
		"one of 3 shards":      {Architecture: "llama", ShardCount: 3},
		"LoRA adapter":         {Architecture: "llama", Type: "adapter"},
		"not a language model": {Architecture: "clip", Type: "mmproj"},
	} {
		wantError(t, validateGGUF(info), true, expected)
	}
}

func TestVersionComparison(t *testing.T) {
	for version, expected := range map[string]bool{
		"0.9.6": false, "0.34.0": false, "0.0.0": false, "dev": false, "0.34.1-rc0": true, "0.100.0": true, "1.0": true,
	} {
		if isVersionAtLeast(version, firstVersionWithoutConverter) != expected {
			t.Errorf("isVersionAtLeast(%q, %s) should be %v", version, firstVersionWithoutConverter, expected)
		}
	}
}
