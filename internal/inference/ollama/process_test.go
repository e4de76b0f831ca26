package ollama

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// TestMain lets the test binary stand in for `ollama serve`, its runner, and a specalign that is killed.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "serve":
		fakeServe()
	case "runner":
		time.Sleep(time.Hour)
	case "connect-and-die":
		if _, err := Connect(context.Background(), os.Args[1], nil); err != nil {
			panic(err)
		}
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	default:
		os.Exit(m.Run())
	}
}

func fakeServe() {
	if words := os.Getenv("FAKE_FAILURE"); words != "" {
		fmt.Println(`msg="server config" env="HTTPS_PROXY:secret"` + "\n" + words)
		os.Exit(1)
	}
	if path := os.Getenv("FAKE_LIFELINE"); path != "" {
		lifeline, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			panic(err)
		}
		defer lifeline.Close()
		if os.Getenv("FAKE_RUNNER") != "" {
			runner := exec.Command("/bin/sh", "-c", `trap '' TERM; exec "$0" runner`, os.Args[0])
			runner.Stdout = lifeline
			if err := runner.Start(); err != nil {
				panic(err)
			}
		}
	}
	http.Handle("/api/", &fakeOllama{version: currentVersion})
	http.HandleFunc("/v1/group", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, syscall.Getpgrp()) })
	http.HandleFunc("/v1/env/{name}", func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, os.Getenv(r.PathValue("name"))) })
	panic(http.ListenAndServe(os.Getenv("OLLAMA_HOST"), nil))
}

// withoutOllama hides any real Ollama, and returns a loopback URL at which something else answers.
func withoutOllama(t *testing.T) string {
	t.Helper()
	t.Setenv("SPECALIGN_CACHE", t.TempDir())
	t.Setenv("PATH", t.TempDir())
	other := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(other.Close)
	return other.URL + "/v1"
}

func installFake(t *testing.T, dir string) {
	t.Helper()
	self, err := os.Executable()
	must(t, errors.Join(err, os.MkdirAll(dir, 0o755), os.Symlink(self, filepath.Join(dir, "ollama"))))
}

// lifeline returns a channel that is closed once the fake server and its runner have both gone:
// they hold a named pipe open. Unlike asking after a process id, that is not fooled by zombies.
func lifeline(t *testing.T) <-chan struct{} {
	t.Helper()
	path := filepath.Join(t.TempDir(), "lifeline")
	must(t, syscall.Mkfifo(path, 0o600))
	t.Setenv("FAKE_LIFELINE", path)
	gone := make(chan struct{})
	go func() {
		if _, err := os.ReadFile(path); err == nil {
			close(gone)
		}
	}()
	return gone
}

func awaitGone(t *testing.T, gone <-chan struct{}) {
	t.Helper()
	select {
	case <-gone:
	case <-time.After(time.Minute): // only to fail rather than hang
		t.Fatal("a process was left running")
	}
}

func get(t *testing.T, url string) string {
	t.Helper()
	resp, err := http.Get(url)
	must(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	must(t, err)
	return string(body)
}

func TestRunningOllamaIsUsedAndLeftRunning(t *testing.T) {
	s, _, _ := connectToFake(t, oldVersion)
	must(t, s.Close())
	again, err := Connect(t.Context(), s.URL(), nil)
	must(t, err)
	if again.URL() != s.URL() {
		t.Errorf("got %s, want %s", again.URL(), s.URL())
	}
}

func TestPrivateServer(t *testing.T) {
	url, gone := withoutOllama(t), lifeline(t)
	installFake(t, os.Getenv("PATH"))
	for name, value := range map[string]string{
		"FAKE_RUNNER": "1", "OLLAMA_HOST": "127.0.0.1:0", "OLLAMA_NO_CLOUD": "0", "OLLAMA_NUM_PARALLEL": "3", "OLLAMA_MODELS": "/theirs",
	} {
		t.Setenv(name, value)
	}
	for _, name := range []string{"OLLAMA_CONTEXT_LENGTH", "OLLAMA_MAX_LOADED_MODELS", "OLLAMA_KEEP_ALIVE"} {
		t.Setenv(name, "") // restores the variable after the test
		must(t, os.Unsetenv(name))
	}
	t.Setenv("OLLAMA_GO_TEMPLATE", "0")
	ctx, interrupt := context.WithCancel(t.Context())
	s, err := Connect(ctx, url, nil)
	interrupt()
	must(t, err)
	defer s.Close()

	if s.version != currentVersion {
		t.Errorf("the version is %q, expected %q", s.version, currentVersion)
	}
	for name, want := range map[string]string{
		"OLLAMA_NO_CLOUD": "1", "OLLAMA_GO_TEMPLATE": "", "OLLAMA_NUM_PARALLEL": "3", "OLLAMA_MODELS": "/theirs",
		"OLLAMA_CONTEXT_LENGTH": "8192", "OLLAMA_MAX_LOADED_MODELS": "4", "OLLAMA_KEEP_ALIVE": "-1",
	} {
		if got := get(t, s.URL()+"/env/"+name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if get(t, s.URL()+"/group") == strconv.Itoa(syscall.Getpgrp()) {
		t.Error("the server shares our process group, so Ctrl-C would reach it")
	}
	must(t, s.Close())
	awaitGone(t, gone)
}

func TestPrivateServerEndsWhenWeAreKilled(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a parent-death signal")
	}
	url, gone := withoutOllama(t), lifeline(t)
	installFake(t, os.Getenv("PATH"))
	parent := exec.Command(os.Args[0], url, "connect-and-die")
	if out, _ := parent.CombinedOutput(); parent.ProcessState.Exited() {
		t.Fatalf("the parent was not killed:\n%s", out)
	}
	awaitGone(t, gone)
}

func TestProgramIsMissingUntilItIsInTheCache(t *testing.T) {
	url := withoutOllama(t)
	_, err := Connect(t.Context(), url, nil)
	wantError(t, err, true, "ollama.com/download", "scripts/quickstart")
	installFake(t, filepath.Join(os.Getenv("SPECALIGN_CACHE"), "ollama", "bin"))
	s, err := Connect(t.Context(), url, nil)
	must(t, err)
	must(t, s.Close())
}

func TestFailedStartShowsItsOwnLog(t *testing.T) {
	url := withoutOllama(t)
	installFake(t, os.Getenv("PATH"))
	write(t, os.Getenv("SPECALIGN_CACHE"), map[string]string{"ollama.log": "an earlier run\n"})
	t.Setenv("FAKE_FAILURE", "the store is \x1bread-only")
	_, err := Connect(t.Context(), url, nil)
	wantError(t, err, false, "exit status 1", "ollama.log, ends:\n  the store is read-only")
}

// noNetwork fails every request before a connection is tried.
type noNetwork struct{}

func (noNetwork) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("unreachable")
}

func TestOnlyLoopbackStartsAServer(t *testing.T) {
	withoutOllama(t)
	http.DefaultClient.Transport = noNetwork{}
	defer func() { http.DefaultClient.Transport = nil }()
	_, err := Connect(t.Context(), "http://me:secret@gpu.invalid:11434/v1", nil)
	wantError(t, err, false, "no Ollama answers at http://me:xxxxx@gpu.invalid:11434")
	for _, url := range []string{"", "http://LocalHost:1/v1", "http://[::1]:1"} {
		_, err := Connect(t.Context(), url, nil)
		wantError(t, err, true, "local models need Ollama")
	}
	_, err = Connect(t.Context(), "localhost:11434", nil)
	wantError(t, err, true, "should be a URL")
}
