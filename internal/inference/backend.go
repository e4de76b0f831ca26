package inference

import "context"

// Backend serves local models over an OpenAI-compatible API. The implementation is ollama.Server.
type Backend interface {
	// LoadModel downloads, converts and imports the model as needed, so that requests can name it.
	LoadModel(ctx context.Context, ref ModelRef, progress ProgressFunc) (LoadedModel, error)
	// Close stops any server process that the backend started. It is idempotent.
	Close() error
}

// LoadedModel is a model that a Backend accepts requests for.
type LoadedModel struct {
	// BaseURL is the OpenAI-compatible base URL, which ends in /v1.
	BaseURL string
	// ServedName is the value of a request's model field.
	ServedName string
	// Digest identifies the weights and their settings, and is the same on every machine. It is hashed into stored keys.
	Digest string
}

// ProgressFunc receives the number of bytes that a download, conversion or upload has processed. It may be nil.
type ProgressFunc func(label string, done, total int64)
