package ollama

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode"
)

const (
	probeTimeout = 5 * time.Second
	// queryTimeout is for questions. Uploads and imports take as long as the model is large.
	queryTimeout = time.Minute
	maxAnswer    = 32 << 20
)

// api is Ollama's own HTTP interface, which can do what its OpenAI-style one cannot.
type api struct{ root string }

// refusal is an error that Ollama answered with.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string {
	return fmt.Sprintf("Ollama answered %d: %.500s", r.status, printable(cmp.Or(r.message, http.StatusText(r.status))))
}

// listed is a model in Ollama's store.
type listed struct{ Name, Digest string }

// creation is the request for an import. Files maps relative paths to blob digests.
type creation struct {
	Model      string            `json:"model"`
	Files      map[string]string `json:"files"`
	Quantize   string            `json:"quantize,omitempty"`
	Template   string            `json:"template,omitempty"`
	Parameters map[string]any    `json:"parameters"`
	Stream     bool              `json:"stream"`
}

func (a api) version(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var answer struct{ Version string }
	if err := a.do(ctx, http.MethodGet, "/api/version", nil, &answer); err != nil {
		return "", err
	}
	if answer.Version == "" {
		return "", errors.New("the server there is something else")
	}
	return printable(answer.Version), nil
}

func (a api) models(ctx context.Context) ([]listed, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var answer struct{ Models []listed }
	if err := a.do(ctx, http.MethodGet, "/api/tags", nil, &answer); err != nil {
		return nil, fmt.Errorf("list Ollama's models: %w", err)
	}
	return answer.Models, nil
}

// knowsChatFormat reports whether Ollama has a template or built-in code to lay out a conversation.
func (a api) knowsChatFormat(ctx context.Context, model string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var answer struct{ Template, Modelfile string }
	if err := a.post(ctx, "/api/show", map[string]string{"model": model}, &answer); err != nil {
		return false, err
	}
	const bare = "{{ .Prompt }}"
	return cmp.Or(answer.Template, bare) != bare || strings.Contains(answer.Modelfile, "\nRENDERER "), nil
}

func (a api) hasBlob(ctx context.Context, digest string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	err := a.do(ctx, http.MethodHead, "/api/blobs/"+digest, nil, nil)
	if r, ok := errors.AsType[refusal](err); ok && r.status == http.StatusNotFound {
		return false, nil
	}
	return err == nil, err
}

func (a api) putBlob(ctx context.Context, digest string, content io.Reader) error {
	return a.do(ctx, http.MethodPost, "/api/blobs/"+digest, content, nil)
}

func (a api) create(ctx context.Context, c creation) error {
	var answer struct{ Status, Error string }
	if err := a.post(ctx, "/api/create", c, &answer); err != nil {
		return err
	}
	if answer.Status != "success" {
		return refusal{http.StatusOK, cmp.Or(answer.Error, "the import did not finish")}
	}
	return nil
}

func (a api) post(ctx context.Context, path string, request, answer any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return a.do(ctx, http.MethodPost, path, bytes.NewReader(body), answer)
}

// do sends a request, and decodes the reply into answer unless that is nil.
func (a api) do(ctx context.Context, method, path string, body io.Reader, answer any) error {
	req, err := http.NewRequestWithContext(ctx, method, a.root+path, body)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(resp.Body, maxAnswer))
	if resp.StatusCode >= http.StatusMultipleChoices {
		var failure struct{ Error string }
		_ = decoder.Decode(&failure) // with no message, the status speaks
		return refusal{resp.StatusCode, failure.Error}
	}
	if answer == nil {
		return nil
	}
	return decoder.Decode(answer)
}

// printable drops the characters with which a server's text could steer the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || unicode.IsPrint(r) {
			return r
		}
		return -1
	}, text)
}
