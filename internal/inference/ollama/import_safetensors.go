package ollama

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"specalign/internal/fault"
	"specalign/internal/inference"
	"specalign/internal/inference/gguf"
	"specalign/internal/inference/huggingface"
)

// loadDirectory imports a directory of safetensors weights, unless Ollama already has the model.
func (s *Server) loadDirectory(ctx context.Context, job importJob) (Model, error) {
	w, err := readWeights(job.path)
	if err != nil {
		return Model{}, err
	}
	if job.ref.Quantization != "" && !slices.Contains(inference.Quantizations, job.ref.Quantization) {
		return Model{}, fault.Input("unknown quantization %q; use %s", job.ref.Quantization, strings.Join(inference.Quantizations, ", "))
	}
	jinja, err := readChatTemplate(job.path)
	if err != nil {
		return Model{}, err
	}
	err = hashBlobs(ctx, w.blobs, "reading "+job.ref.Name, job.progress)
	if err != nil {
		return Model{}, err
	}
	request, digest := w.creation(job.ref.Quantization)
	err = s.importOnce(ctx, job, request.Model, func() error { return s.importWeights(ctx, job, w, jinja, request) })
	if err != nil {
		return Model{}, err
	}
	if !w.config.embeds() {
		err = s.checkChatTemplate(ctx, job, request.Model, jinja)
	}
	return Model{Served: request.Model, Digest: digest}, err
}

// importWeights converts the weights to GGUF. request describes the safetensors files.
func (s *Server) importWeights(ctx context.Context, job importJob, w weights, jinja string, request creation) error {
	format := detectChatFormat(jinja)
	options := gguf.Options{
		Directory:         job.path,
		Quantization:      cmp.Or(request.Quantize, "f16"),
		ChatTemplate:      jinja,
		EmbedChatTemplate: !format.replacesJinja,
	}
	for _, b := range w.blobs {
		if strings.HasSuffix(b.name, ".safetensors") && !strings.Contains(b.name, "/") {
			options.WeightPaths = append(options.WeightPaths, b.path)
		}
	}
	conversion, err := gguf.Open(options)
	unsupported, isUnsupported := errors.AsType[gguf.UnsupportedError](err)
	if isUnsupported {
		return s.importUnconverted(ctx, job, w, request, unsupported)
	}
	if err != nil {
		return err
	}
	defer conversion.Close()

	// Ollama needs the digest before the upload starts, so the output goes to a file first.
	file, err := createUnlinkedFile()
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	meter := job.progress.Meter(ctx, "converting "+job.ref.Name, conversion.Size())
	err = conversion.Write(io.MultiWriter(file, hash, meter))
	if err != nil {
		return fmt.Errorf("convert to GGUF: %w", err)
	}
	content := ggufContent{reader: io.NewSectionReader(file, 0, conversion.Size()), size: conversion.Size(), digest: formatDigest(hash)}
	return s.createFromGGUF(ctx, job, request, content, format)
}

// createUnlinkedFile returns a temporary file that has no name, so that even a killed process leaves nothing on disk.
// It is in the cache directory because the system's temporary directory may be in memory.
func createUnlinkedFile() (*os.File, error) {
	cacheDirectory, err := huggingface.CacheDir()
	if err != nil {
		return nil, err
	}
	err = os.MkdirAll(cacheDirectory, 0o755)
	if err != nil {
		return nil, fmt.Errorf("%w; set SPECALIGN_CACHE to a writable directory", err)
	}
	file, err := os.CreateTemp(cacheDirectory, "convert-*.gguf")
	if err != nil {
		return nil, fmt.Errorf("%w; set SPECALIGN_CACHE to a writable directory", err)
	}
	err = os.Remove(file.Name())
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// importUnconverted leaves the conversion to an Ollama that still has a converter.
func (s *Server) importUnconverted(ctx context.Context, job importJob, w weights, request creation, cause gguf.UnsupportedError) error {
	const alternatives = "use a GGUF build of the model (hf:ORG/NAME-GGUF, or ./model.gguf from llama.cpp's convert_hf_to_gguf.py), " +
		"or a name from `ollama pull`"
	if isVersionAtLeast(s.version, firstVersionWithoutConverter) {
		return fault.Input("%w, and Ollama %s does not convert safetensors (versions before %s do); %s",
			cause, s.version, firstVersionWithoutConverter, alternatives)
	}
	if request.Quantize == "q4_0" {
		return fault.Input("%w, and Ollama's own converter does not write q4_0; remove :q4_0 from the name, or %s", cause, alternatives)
	}
	if request.Quantize == "f16" { // which Ollama's converter writes by default
		request.Quantize = ""
	}
	err := s.upload(ctx, w.blobs, job.progress.Meter(ctx, "importing "+job.ref.Name, totalSize(w.blobs)))
	if err != nil {
		return err
	}
	err = s.api.create(ctx, request)
	_, isRefusal := errors.AsType[refusal](err)
	if isRefusal {
		return fmt.Errorf("%w, and Ollama %s could not import the safetensors either (%w); %s", cause, s.version, err, alternatives)
	}
	return err
}

func (s *Server) upload(ctx context.Context, blobs []*blob, meter *huggingface.Meter) error {
	for _, b := range blobs {
		err := b.read(func(content io.Reader) error { return s.uploadBlob(ctx, b.digest, b.size, content, meter) })
		if err != nil {
			return fmt.Errorf("send %q to Ollama: %w", b.name, err)
		}
	}
	return nil
}
