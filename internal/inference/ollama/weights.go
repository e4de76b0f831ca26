package ollama

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"specalign/internal/derive"
	"specalign/internal/fault"
	"specalign/internal/inference"
	"specalign/internal/inference/huggingface"
	"specalign/internal/textfile"
)

// maxContext bounds the context in tokens, because Ollama sets memory aside for all of it.
const maxContext = 8192

// expandHome does for a name in a config file what the shell does for a flag.
func expandHome(name string) (string, error) {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fault.Input("%s: %w; write the full path", name, err)
		}
		name = filepath.Join(home, rest)
	}
	return filepath.Abs(name)
}

// weights is a model's folder, as an import sees it.
type weights struct {
	blobs  []*blob
	config modelConfig
}

// modelConfig is the part of config.json that decides how a model is imported.
type modelConfig struct {
	Type      string `json:"model_type"`
	Positions int    `json:"max_position_embeddings"`
	Text      struct {
		Positions int `json:"max_position_embeddings"`
	} `json:"text_config"`
	// pooled says that the folder lists sentence-transformers modules.
	pooled bool
}

func (c modelConfig) embeds() bool { return c.pooled || strings.Contains(c.Type, "bert") }

func readWeights(dir string) (weights, error) {
	names, err := modelFiles(dir)
	if err != nil {
		return weights{}, err
	}
	w := weights{config: modelConfig{pooled: slices.Contains(names, "modules.json")}}
	config, err := textfile.Read(filepath.Join(dir, "config.json"), textfile.Document)
	if err != nil {
		return weights{}, err
	}
	if err := config.JSON(&w.config); err != nil {
		return weights{}, err
	}
	for _, name := range names {
		b, err := newBlob(dir, name)
		if err != nil {
			return weights{}, err
		}
		w.blobs = append(w.blobs, b)
	}
	return w, w.restoreOldLayout()
}

func modelFiles(dir string) ([]string, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return nil, fault.Input("%w; give the folder that holds config.json and the .safetensors files", err)
	}
	top, topErr := fs.Glob(os.DirFS(dir), "*")
	below, belowErr := fs.Glob(os.DirFS(dir), "*/*")
	if err := errors.Join(topErr, belowErr); err != nil {
		return nil, err
	}
	names := huggingface.Select(append(top, below...))
	switch {
	case len(names) == 0:
		return nil, fault.Input("%s has no .safetensors files; give the folder that save_pretrained wrote", dir)
	case slices.Contains(names, "adapter_model.safetensors"):
		return nil, fault.Input("%s holds a LoRA adapter, not a whole model; merge it into its base model (PEFT's merge_and_unload) and save that", dir)
	case !slices.Contains(names, "config.json"):
		return nil, fault.Input("%s has no config.json beside its weights; give the folder that save_pretrained wrote", dir)
	}
	return names, nil
}

// creation returns the import request for hashed weights, and the model's digest. An empty quantization selects the default.
func (w weights) creation(quantization string) (creation, string) {
	if !w.config.embeds() {
		quantization = cmp.Or(quantization, inference.Quantizations[0])
	}
	files := map[string]string{}
	for _, b := range w.blobs {
		files[b.name] = b.digest
	}
	return newCreation(files, quantization, cmp.Or(w.config.Positions, w.config.Text.Positions))
}

// newCreation names a model after a digest of its source files, not of their conversion, so the digest is the same for every
// converter and Ollama version. It is hashed into stored keys: changing an input of derive.KeyOf repeats every stored call.
func newCreation(files map[string]string, quantization string, contextLength int) (creation, string) {
	parameters := map[string]any{
		// Ollama's default penalty would test a different model from the one that gets trained.
		"repeat_penalty": 1.0,
		"num_ctx":        min(cmp.Or(contextLength, maxContext), maxContext),
	}
	digest := derive.KeyOf(files, quantization, parameters)
	return creation{Model: importPrefix + digest[:16], Files: files, Quantize: quantization, Parameters: parameters}, digest
}
