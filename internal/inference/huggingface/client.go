package huggingface

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"time"

	"specalign/internal/fault"
)

const (
	defaultEndpoint = "https://huggingface.co"
	maxListing      = 32 << 20
	// patience is how long a connection may stay silent. A whole download has no time limit.
	patience = time.Minute
)

var (
	errStalled = errors.New("the connection stalled")
	nextPage   = regexp.MustCompile(`<([^>]+)>;\s*rel="next"`)
)

// client makes requests to one hub.
type client struct {
	endpoint  *url.URL
	token     string
	transport http.RoundTripper
}

func newClient() (*client, error) {
	endpoint, err := url.Parse(cmp.Or(os.Getenv("HF_ENDPOINT"), defaultEndpoint))
	if err != nil || endpoint.Host == "" || (endpoint.Scheme != "http" && endpoint.Scheme != "https") {
		return nil, fault.Input("HF_ENDPOINT should be a URL such as %s", defaultEndpoint)
	}
	endpoint.Path = cmp.Or(endpoint.Path, "/")
	token, err := readToken()
	if err != nil {
		return nil, err
	}
	return &client{endpoint, token, http.DefaultTransport}, nil
}

// RoundTrip adds the token hop by hop: the hub redirects to storage servers, and net/http would
// pass a header on to a subdomain or another port.
func (c *client) RoundTrip(req *http.Request) (*http.Response, error) {
	if c.token != "" && req.URL.Scheme == c.endpoint.Scheme && req.URL.Host == c.endpoint.Host {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	return c.transport.RoundTrip(req)
}

// get asks for u from a byte offset on, and hands a successful response to read.
func (c *client) get(ctx context.Context, u *url.URL, offset int64, read func(*http.Response) error) error {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(patience, func() { cancel(errStalled) })
	defer watchdog.Stop()
	broken := func(err error) error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if urlErr, ok := errors.AsType[*url.Error](err); ok {
			err = urlErr.Err // a storage URL is signed, so it stays out of messages
		}
		return networkError{c.endpoint.Host, cmp.Or(context.Cause(watched), err)}
	}

	req, err := http.NewRequestWithContext(watched, http.MethodGet, u.String(), nil)
	if err != nil {
		return err
	}
	if offset > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	resp, err := (&http.Client{Transport: c}).Do(req)
	if err != nil {
		return broken(err)
	}
	body := resp.Body
	defer body.Close()
	if resp.StatusCode != http.StatusOK && resp.StatusCode != http.StatusPartialContent {
		return c.refusal(resp.StatusCode)
	}
	resp.Body = io.NopCloser(readerFunc(func(p []byte) (int, error) {
		watchdog.Reset(patience)
		n, err := body.Read(p)
		if err != nil && !errors.Is(err, io.EOF) {
			err = broken(err)
		}
		return n, err
	}))
	return read(resp)
}

// getJSON decodes the answer into v, and returns the next page's URL if there is one.
func (c *client) getJSON(ctx context.Context, u *url.URL, v any) (next *url.URL, err error) {
	err = c.get(ctx, u, 0, func(resp *http.Response) error {
		body, err := io.ReadAll(io.LimitReader(resp.Body, maxListing))
		if err != nil {
			return err
		}
		if err := json.Unmarshal(body, v); err != nil {
			return fmt.Errorf("%s does not answer like a model hub (%w); check HF_ENDPOINT and any proxy", c.endpoint.Host, err)
		}
		if link := nextPage.FindStringSubmatch(resp.Header.Get("Link")); link != nil {
			next, err = u.Parse(link[1])
		}
		return err
	})
	return next, err
}

func (c *client) refusal(status int) error {
	answer := fmt.Sprintf("%s answered %d %s", c.endpoint.Host, status, http.StatusText(status))
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		// The hub gives a missing model and a private one the same answer.
		wayIn := "run `hf auth login` or set HF_TOKEN"
		if c.token != "" {
			wayIn = "check that the token (HF_TOKEN, or else that of `hf auth login`) is valid and may read it"
		}
		return fault.Input("%s; check the spelling, and if the model is gated or private, ask for access on its page and %s", answer, wayIn)
	default:
		return fmt.Errorf("%s; try again later", answer)
	}
}

// networkError is a connection that failed or broke, as opposed to an answer or a full disk.
type networkError struct {
	host  string
	cause error
}

func (e networkError) Error() string {
	return fmt.Sprintf("no answer from %s: %v; check the network and run the command again, or use a folder that holds the model", e.host, e.cause)
}

func (e networkError) Unwrap() error { return e.cause }

type readerFunc func(p []byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
