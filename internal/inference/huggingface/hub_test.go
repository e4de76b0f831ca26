package huggingface

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestDownloadThenOffline(t *testing.T) {
	h := newHub(t)
	h.files["onnx/model.onnx"], h.files["pytorch_model.bin"], h.files["model 100%#?.safetensors"] = "x", "x", "x"
	dir := download(t)
	var got []string
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got = append(got, name)
		}
		return err
	}))
	if want := []string{"1_Pooling/config.json", "config.json", "model 100%#?.safetensors", "model.safetensors"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	h.intercept = func(_ http.ResponseWriter, r *http.Request) bool {
		t.Errorf("a cached model made a request for %s", r.URL)
		return true
	}
	if again := download(t); again != dir {
		t.Errorf("got %s, then %s", dir, again)
	}
}

func TestOnlyALostFileIsFetchedAgain(t *testing.T) {
	h := newHub(t)
	config := filepath.Join(download(t), "config.json")
	must(t, os.Truncate(config, 1))
	download(t)
	if got, _ := os.ReadFile(config); string(got) != "{}" {
		t.Errorf("config.json holds %q", got)
	}
	h.wantRanges(t, "")
}

func TestDownloadsAtOnceFetchOnce(t *testing.T) {
	h := newHub(t)
	const callers = 4
	var listing, all sync.WaitGroup
	listing.Add(callers)
	h.intercept = func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Has("cursor") { // hold each caller until all have found the cache empty
			listing.Done()
			listing.Wait()
		}
		return false
	}
	for range callers {
		all.Go(func() { download(t) })
	}
	all.Wait()
	h.wantRanges(t, "")
}

func TestTokenGoesOnlyToTheEndpoint(t *testing.T) {
	h := newHub(t)
	t.Setenv("HF_TOKEN", "hf_secret\n")
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the storage server was sent the token")
		}
		_, _ = w.Write([]byte(weights))
	}))
	defer storage.Close()
	h.onWeights(func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); got != "Bearer hf_secret" {
			t.Errorf("the hub was sent %q", got)
		}
		http.Redirect(w, r, storage.URL, http.StatusFound)
	})
	download(t)
}

func TestRefusals(t *testing.T) {
	answer := func(status int, body string) func(*fakeHub) {
		return func(h *fakeHub) {
			h.intercept = func(w http.ResponseWriter, _ *http.Request) bool {
				http.Error(w, body, status)
				return true
			}
		}
	}
	for name, c := range map[string]struct {
		arrange func(*fakeHub)
		input   bool
		want    string
	}{
		"private":       {answer(401, "hf_secret"), true, "HF_TOKEN"},
		"gated":         {answer(403, ""), true, "ask for access"},
		"mistyped":      {answer(404, ""), true, "check the spelling"},
		"down":          {answer(503, ""), false, "try again later"},
		"not a hub":     {answer(200, "<html>"), false, "check HF_ENDPOINT"},
		"path as sha":   {answer(200, `{"sha": "../x"}`), false, "not a commit id"},
		"no network":    {func(h *fakeHub) { h.Close() }, false, "check the network"},
		"no weights":    {func(h *fakeHub) { delete(h.files, "model.safetensors") }, true, "no safetensors"},
		"path upwards":  {func(h *fakeHub) { h.files["../config.json"] = "x" }, false, "outside the model's folder"},
		"absolute path": {func(h *fakeHub) { h.files["/config.json"] = "x" }, false, "outside the model's folder"},
	} {
		t.Run(name, func(t *testing.T) {
			c.arrange(newHub(t))
			t.Setenv("HF_TOKEN", "hf_secret")
			_, err := Download(t.Context(), repo, "", nil)
			wantFailure(t, err, c.input, c.want)
			if strings.Contains(err.Error(), "hf_secret") {
				t.Errorf("%q shows the token", err)
			}
			if left, _ := os.ReadDir(os.Getenv("SPECALIGN_CACHE")); len(left) > 0 {
				t.Errorf("the cache holds %v", left)
			}
		})
	}
}

func TestWrongInput(t *testing.T) {
	newHub(t)
	for _, name := range []string{"", "model", "a/b/c", "../x", "org/..", "/x", "org/a b", "org/m?x", "org/m\n"} {
		_, err := Download(t.Context(), name, "", nil)
		wantFailure(t, err, true, "write ORG/NAME")
	}
	t.Setenv("HF_ENDPOINT", "no-scheme")
	_, err := Download(t.Context(), repo, "", nil)
	wantFailure(t, err, true, "HF_ENDPOINT should be a URL")
}

func TestSelect(t *testing.T) {
	for paths, want := range map[string]string{
		"model-2.safetensors model-1.safetensors consolidated.safetensors":  "model-1.safetensors model-2.safetensors",
		"weights.safetensors ._weights.safetensors vocab.txt notes.txt":     "vocab.txt weights.safetensors",
		"model.safetensors 2_Dense/model.safetensors onnx/config.json a.h5": "2_Dense/model.safetensors model.safetensors",
		"config.json checkpoint-1/model.safetensors":                        "",
	} {
		if got := strings.Join(Select(strings.Fields(paths)), " "); got != want {
			t.Errorf("from %q got %q, want %q", paths, got, want)
		}
	}
}

func TestCacheDir(t *testing.T) {
	t.Setenv("SPECALIGN_CACHE", "")
	base, err := os.UserCacheDir()
	must(t, err)
	work := t.TempDir()
	t.Chdir(work)
	for value, want := range map[string]string{"": filepath.Join(base, "specalign"), "here": filepath.Join(work, "here")} {
		t.Setenv("SPECALIGN_CACHE", value)
		if got, err := CacheDir(); got != want {
			t.Errorf("with %q got %q (%v), want %q", value, got, err, want)
		}
	}
}
