package ollama

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"specalign/internal/fault"
	"specalign/internal/inference"
	"specalign/internal/inference/gguf"
)

// ggufFileName is the name that every GGUF file is imported under, so that renaming a file does not change the digest.
const ggufFileName = "model.gguf"

// ggufContent is a GGUF file to upload.
type ggufContent struct {
	reader io.Reader
	size   int64
	digest string
}

// loadGGUF imports a GGUF file, unless Ollama already has the model.
func (s *Server) loadGGUF(ctx context.Context, job importJob) (Model, error) {
	if job.ref.Source == inference.SourcePath && job.ref.Quantization != "" {
		return Model{}, fault.Input("a GGUF file is imported as it is; remove :%s from the name", job.ref.Quantization)
	}
	source, err := newBlob(filepath.Dir(job.path), filepath.Base(job.path))
	if err != nil {
		return Model{}, err
	}
	info, err := gguf.ReadInfo(job.path)
	if err != nil {
		return Model{}, err
	}
	err = validateGGUF(info)
	if err != nil {
		return Model{}, err
	}
	err = hashBlobs(ctx, []*blob{source}, "reading "+job.ref.Name, job.progress)
	if err != nil {
		return Model{}, err
	}
	request, digest := newCreation(map[string]string{ggufFileName: source.digest}, "", info.ContextLength)
	err = s.importOnce(ctx, job, request.Model, func() error { return s.importGGUF(ctx, job, source, info, request) })
	if err != nil {
		return Model{}, err
	}
	if !info.IsEmbedding {
		err = s.checkChatTemplate(ctx, job, request.Model, info.ChatTemplate)
	}
	return Model{Served: request.Model, Digest: digest}, err
}

func validateGGUF(info gguf.Info) error {
	switch {
	case info.ShardCount > 1:
		return fault.Input("the file is one of %d shards; join them with `llama-gguf-split --merge`", info.ShardCount)
	case info.Type == "adapter":
		return fault.Input("the file is a LoRA adapter, not a whole model; merge it into its base model with llama-export-lora")
	case info.Architecture == "" || info.Type != "" && info.Type != "model":
		const format = "the file is not a language model: general.type is %.50q and general.architecture is %.50q"
		return fault.Input(format, info.Type, info.Architecture)
	default:
		return nil
	}
}

func (s *Server) importGGUF(ctx context.Context, job importJob, source *blob, info gguf.Info, request creation) error {
	file, err := os.Open(source.path)
	if err != nil {
		return err
	}
	defer file.Close()
	content := ggufContent{reader: io.NewSectionReader(file, 0, source.size), size: source.size, digest: source.digest}
	// Other architectures reuse the same special tokens in other formats, so their templates are left to Ollama.
	var format chatFormat
	if slices.Contains(gguf.ModelTypes, info.Architecture) {
		format = detectChatFormat(info.ChatTemplate)
	}
	if format.replacesJinja {
		hash := sha256.New()
		meter := job.progress.Meter(ctx, "preparing "+job.ref.Name, source.size)
		_, err = io.Copy(io.MultiWriter(hash, meter), info.HideChatTemplate(file))
		if err != nil {
			return err
		}
		content.reader = info.HideChatTemplate(file)
		content.digest = formatDigest(hash)
	}
	return s.createFromGGUF(ctx, job, request, content, format)
}

// createFromGGUF uploads content and creates a model with the name and parameters of request.
func (s *Server) createFromGGUF(ctx context.Context, job importJob, request creation, content ggufContent, format chatFormat) error {
	meter := job.progress.Meter(ctx, "importing "+job.ref.Name, content.size)
	err := s.uploadBlob(ctx, content.digest, content.size, content.reader, meter)
	if err != nil {
		return fmt.Errorf("send the GGUF file to Ollama: %w", err)
	}
	parameters := maps.Clone(request.Parameters)
	if format.stopTokens != nil {
		parameters["stop"] = format.stopTokens
	}
	files := map[string]string{ggufFileName: content.digest}
	err = s.api.create(ctx, creation{Model: request.Model, Files: files, Template: format.template, Parameters: parameters})
	if err != nil {
		return fmt.Errorf("import the GGUF file: %w", err)
	}
	return nil
}
