package huggingface

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"specalign/internal/fault"
)

const (
	repo    = "org/model"
	commit  = "0123456789abcdef0123456789abcdef01234567"
	weights = "0123456789 are the weights"
)

// fakeHub serves one repository at one commit, with its listing in two pages.
type fakeHub struct {
	*httptest.Server
	files map[string]string
	// intercept may answer a request in the hub's place.
	intercept func(w http.ResponseWriter, r *http.Request) (answered bool)

	mu sync.Mutex
	// ranges holds the Range header of each request for the weights.
	ranges []string
}

func newHub(t *testing.T) *fakeHub {
	t.Helper()
	h := &fakeHub{files: map[string]string{"config.json": "{}", "1_Pooling/config.json": "[]", "model.safetensors": weights}}
	h.Server = httptest.NewServer(h)
	t.Cleanup(h.Close)
	t.Setenv("HF_ENDPOINT", h.URL)
	t.Setenv("HF_TOKEN", "")
	t.Setenv("HF_TOKEN_PATH", filepath.Join(t.TempDir(), "token"))
	t.Setenv("SPECALIGN_CACHE", t.TempDir())
	return h
}

func isWeights(r *http.Request) bool { return path.Base(r.URL.Path) == "model.safetensors" }

func (h *fakeHub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if isWeights(r) {
		h.mu.Lock()
		h.ranges = append(h.ranges, r.Header.Get("Range"))
		h.mu.Unlock()
	}
	if h.intercept != nil && h.intercept(w, r) {
		return
	}
	content, isFile := h.files[strings.TrimPrefix(r.URL.Path, "/"+repo+"/resolve/"+commit+"/")]
	switch tree := "/api/models/" + repo + "/tree/" + commit; r.URL.RequestURI() {
	case "/api/models/" + repo:
		_ = json.NewEncoder(w).Encode(map[string]string{"sha": commit})
	case tree + "?recursive=true":
		w.Header().Set("Link", "<"+h.URL+tree+`?cursor=2>; rel="next"`)
		_ = json.NewEncoder(w).Encode(h.page(false))
	case tree + "?cursor=2":
		_ = json.NewEncoder(w).Encode(h.page(true))
	default:
		if !isFile {
			http.NotFound(w, r)
			return
		}
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}
}

func (h *fakeHub) page(large bool) (entries []map[string]any) {
	for name, content := range h.files {
		if strings.HasSuffix(name, ".safetensors") != large {
			continue
		}
		entry := map[string]any{"type": "file", "path": name, "size": len(content), "oid": "of the pointer"}
		if large {
			entry["lfs"] = map[string]string{"oid": fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}
		} else {
			entry["oid"] = fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content)))
		}
		entries = append(entries, entry)
	}
	return entries
}

// onWeights has handle answer every request for the weights.
func (h *fakeHub) onWeights(handle http.HandlerFunc) {
	h.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		if isWeights(r) {
			handle(w, r)
		}
		return isWeights(r)
	}
}

func (h *fakeHub) wantRanges(t *testing.T, want ...string) {
	t.Helper()
	h.mu.Lock()
	defer h.mu.Unlock()
	if fmt.Sprintf("%q", h.ranges) != fmt.Sprintf("%q", want) {
		t.Errorf("the weights were asked for with the ranges %q, want %q", h.ranges, want)
	}
}

func weightsPath() string {
	return filepath.Join(os.Getenv("SPECALIGN_CACHE"), "models", repo, commit, "model.safetensors")
}

// download fails the test unless the weights arrive whole and the progress ends at its total.
func download(t *testing.T) string {
	t.Helper()
	var done, total int64
	dir, err := Download(t.Context(), repo, "", func(_ string, d, all int64) { done, total = d, all })
	if err != nil {
		t.Error(err)
	}
	if got, _ := os.ReadFile(filepath.Join(dir, "model.safetensors")); string(got) != weights || done != total {
		t.Errorf("got the weights %q, with progress at %d of %d", got, done, total)
	}
	return dir
}

// wantFailure also checks that nothing on disk passes for the weights.
func wantFailure(t *testing.T, err error, input bool, part string) {
	t.Helper()
	if err == nil || errors.Is(err, fault.ErrInput) != input || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %v, want an error with %q and input=%v", err, part, input)
	}
	if _, err := os.Stat(weightsPath()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a failed download left the weights under their own name (%v)", err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
