package openai

import (
	"bytes"
	"io"
	"net/http"

	"specalign/internal/llm"
	"specalign/internal/textfile"
)

// longestBody bounds what is read from a server.
const longestBody = 64 << 20

// exchange carries what go-openai has no place for: a chat request's fields (it drops a zero temperature,
// refuses some settings by model name, and encodes each message twice), and the response as it arrived.
type exchange struct {
	fields map[string]any
	role   string
	status int
	header http.Header
	body   []byte
}

type exchangeKey struct{}

// doer fills in the exchange found in a request's context.
type doer struct{ client *http.Client }

func (d doer) Do(req *http.Request) (*http.Response, error) {
	ex := req.Context().Value(exchangeKey{}).(*exchange)
	req.Header.Set(llm.RoleHeader, ex.role)
	if ex.fields != nil {
		body := textfile.Line(ex.fields)
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	resp, err := d.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, longestBody))
	if err != nil {
		return nil, err
	}
	ex.status, ex.header, ex.body = resp.StatusCode, resp.Header, body
	kept := *resp
	kept.Body = io.NopCloser(bytes.NewReader(body))
	return &kept, nil
}
