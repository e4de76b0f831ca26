package huggingface

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func leavePart(t *testing.T, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(weightsPath()), 0o755))
	must(t, os.WriteFile(weightsPath()+".part", []byte(content), 0o644))
}

func TestResume(t *testing.T) {
	for name, c := range map[string]struct {
		part   string
		ranges []string
	}{
		"half":     {weights[:10], []string{"bytes=10-"}},
		"whole":    {weights, nil},
		"damaged":  {"9876543210", []string{"bytes=10-", ""}},
		"too long": {weights + "!", []string{""}},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHub(t)
			leavePart(t, c.part)
			download(t)
			h.wantRanges(t, c.ranges...)
		})
	}
}

func TestServerIgnoresTheRange(t *testing.T) {
	h := newHub(t)
	leavePart(t, weights[:10])
	h.onWeights(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, weights) })
	download(t)
	h.wantRanges(t, "bytes=10-")
}

// dropAfter sends n bytes of the weights and breaks the connection.
func dropAfter(n int, ranges bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		from := 0
		if ranges {
			_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &from)
		}
		rest := weights[from:]
		w.Header().Set("Content-Length", strconv.Itoa(len(rest)))
		if from > 0 {
			w.WriteHeader(http.StatusPartialContent)
		}
		_, _ = io.WriteString(w, rest[:min(n, len(rest))])
	}
}

func TestPoorLineGetsThere(t *testing.T) {
	h := newHub(t)
	h.onWeights(dropAfter(6, true))
	download(t)
	h.wantRanges(t, "", "bytes=6-", "bytes=12-", "bytes=18-", "bytes=24-")
}

func TestGivesUpWithoutHeadway(t *testing.T) {
	h := newHub(t)
	h.onWeights(dropAfter(6, false))
	_, err := Download(t.Context(), repo, "", nil)
	wantFailure(t, err, false, "run the command again")
	h.wantRanges(t, "", "bytes=6-", "bytes=6-", "bytes=6-")
}

func TestWrongContentIsDiscarded(t *testing.T) {
	for _, c := range [][2]string{{"model.safetensors", strings.ToUpper(weights)}, {"model.safetensors", weights[:10]}, {"config.json", "[]"}} {
		h := newHub(t)
		h.intercept = func(w http.ResponseWriter, r *http.Request) bool {
			if !strings.HasSuffix(r.URL.Path, commit+"/"+c[0]) {
				return false
			}
			_, _ = io.WriteString(w, c[1])
			return true
		}
		_, err := Download(t.Context(), repo, "", nil)
		wantFailure(t, err, false, strconv.Quote(c[0])+": what arrived does not match")
		h.intercept = nil
		download(t)
	}
}

func TestInterruptKeepsWhatArrived(t *testing.T) {
	h := newHub(t)
	h.onWeights(dropAfter(10, true))
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	_, err := Download(ctx, repo, "", func(_ string, done, _ int64) {
		if done >= int64(len("{}[]"))+10 {
			interrupt()
		}
	})
	wantFailure(t, err, false, context.Canceled.Error())
	h.intercept = nil
	download(t)
	h.wantRanges(t, "", "bytes=10-")
}

// trickle sends a byte every half minute, five times, and then nothing.
type trickle struct{}

func (trickle) RoundTrip(r *http.Request) (*http.Response, error) {
	left := 5
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(readerFunc(func([]byte) (int, error) {
		pause := 30 * time.Second
		if left--; left < 0 {
			pause = 24 * time.Hour
		}
		select {
		case <-r.Context().Done():
			return 0, r.Context().Err()
		case <-time.After(pause):
			return 1, nil
		}
	}))}, nil
}

func TestSilenceEndsARequestButSlownessDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &client{endpoint: &url.URL{Scheme: "http", Host: "127.0.0.1"}, transport: trickle{}}
		var got []byte
		err := c.get(t.Context(), c.endpoint, 0, func(resp *http.Response) (err error) {
			got, err = io.ReadAll(io.LimitReader(resp.Body, 6))
			return err
		})
		if len(got) != 5 || !errors.Is(err, errStalled) {
			t.Errorf("got %d bytes and %v, want 5 and a stall", len(got), err)
		}
	})
}
