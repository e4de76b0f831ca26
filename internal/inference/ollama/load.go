package ollama

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"specalign/internal/fault"
	"specalign/internal/inference"
	"specalign/internal/inference/huggingface"
)

// importPrefix begins the names of imported models, as `ollama list` shows them.
const importPrefix = "specalign:"

// Model is the part of an inference.LoadedModel that manifests store. The JSON names are a stored format.
type Model struct {
	// Served is the name to put in requests.
	Served string `json:"Served"`
	// Digest changes when the weights or their settings do, and is the same on every machine.
	Digest string `json:"Digest"`
}

// importJob is a model whose weights are on disk.
type importJob struct {
	ref inference.ModelRef
	// path is a safetensors directory or a GGUF file.
	path     string
	progress huggingface.Progress
}

// LoadModel implements inference.Backend. It imports weights from the hub or a path unless Ollama already has them.
func (s *Server) LoadModel(ctx context.Context, ref inference.ModelRef, progress inference.ProgressFunc) (inference.LoadedModel, error) {
	model, err := s.resolveModel(ctx, importJob{ref: ref, progress: huggingface.Progress(progress)})
	if err != nil {
		return inference.LoadedModel{}, err
	}
	return inference.LoadedModel{BaseURL: s.URL(), ServedName: model.Served, Digest: model.Digest}, nil
}

func (s *Server) resolveModel(ctx context.Context, job importJob) (Model, error) {
	var err error
	switch job.ref.Source {
	case inference.SourceHub:
		job.path, err = huggingface.Download(ctx, job.ref.Location, job.ref.Quantization, job.progress)
	case inference.SourcePath:
		job.path, err = expandHome(job.ref.Location)
	default:
		return s.stored(ctx, job.ref.Location)
	}
	if err != nil {
		return Model{}, err
	}
	load := s.loadDirectory
	info, statErr := os.Stat(job.path)
	if inference.IsGGUF(job.path) && (statErr != nil || !info.IsDir()) {
		load = s.loadGGUF
	}
	model, err := load(ctx, job)
	if err != nil {
		return Model{}, fmt.Errorf("model %s: %w", job.ref.Name, err)
	}
	return model, nil
}

// stored never pulls: a mistyped name should not cost gigabytes, or reach a host that the config does not name.
func (s *Server) stored(ctx context.Context, name string) (Model, error) {
	models, err := s.api.models(ctx)
	if err != nil {
		return Model{}, err
	}
	var names []string
	for _, m := range models {
		if strings.EqualFold(m.Name, name) || strings.EqualFold(m.Name, name+":latest") {
			return Model{Served: m.Name, Digest: m.Digest}, nil
		}
		if !strings.HasPrefix(m.Name, importPrefix) {
			names = append(names, printable(strings.TrimSuffix(m.Name, ":latest")))
		}
	}
	pull := fmt.Sprintf("run `ollama pull %s`", name)
	if s.private != nil {
		pull += " (with `ollama serve` running)"
	}
	const format = "Ollama has no model %q%s; %s, or write hf:ORG/NAME for a Hugging Face model or ./PATH for a directory or GGUF file"
	return Model{}, fault.Input(format, name, nearNames(name, names), pull)
}

func nearNames(typed string, names []string) string {
	var near []string
	for len(near) < 3 && len(names) > 0 {
		best := fault.Nearest(typed, names)
		near = append(near, best)
		names = slices.DeleteFunc(names, func(n string) bool { return n == best })
	}
	if near == nil {
		return ""
	}
	return " (the nearest it has: " + strings.Join(near, ", ") + ")"
}

// importOnce calls importModel unless Ollama has a model named servedName.
func (s *Server) importOnce(ctx context.Context, job importJob, servedName string, importModel func() error) error {
	models, err := s.api.models(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(models, func(m listed) bool { return m.Name == servedName }) {
		return nil
	}
	s.log.Info(fmt.Sprintf("importing %s into Ollama as %s; this happens once and can take a few minutes", job.ref.Name, servedName))
	return importModel()
}

// uploadBlob sends content unless Ollama has a blob with that digest.
func (s *Server) uploadBlob(ctx context.Context, digest string, size int64, content io.Reader, meter *huggingface.Meter) error {
	exists, err := s.api.hasBlob(ctx, digest)
	if err != nil {
		return err
	}
	if exists {
		meter.Add(size)
		return nil
	}
	return s.api.putBlob(ctx, digest, io.TeeReader(content, meter))
}

// checkChatTemplate logs a warning if Ollama would send the model the text of the messages without their roles.
func (s *Server) checkChatTemplate(ctx context.Context, job importJob, servedName, jinja string) error {
	if jinja != "" && isVersionAtLeast(s.version, firstVersionWithJinja) {
		return nil
	}
	isKnown, err := s.api.knowsChatFormat(ctx, servedName)
	if err != nil || isKnown {
		return err
	}
	remedy := "use an instruction-tuned model, or a name from `ollama pull`"
	if jinja != "" {
		remedy = fmt.Sprintf("upgrade Ollama from %s to %s or later, or use a name from `ollama pull`", s.version, firstVersionWithJinja)
	}
	const format = "Ollama does not know the chat template of %s, so the model will not see the system prompt or the message roles; %s"
	s.log.Warn(fmt.Sprintf(format, job.ref.Name, remedy))
	return nil
}
