package ollama

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"specalign/internal/fault"
	"specalign/internal/inference/huggingface"
)

const (
	// startTimeout allows for Ollama looking for GPUs before it answers.
	startTimeout = 2 * time.Minute
	// stopTimeout is how long Ollama has to stop by itself before it is killed.
	stopTimeout = 5 * time.Second
)

// process is an `ollama serve` of our own.
type process struct {
	api    api
	output serverLog
	// version is set by await.
	version string
	cancel  context.CancelFunc
	// ended is closed when the server has gone, after err is set.
	ended chan struct{}
	err   error
}

// start runs a server on a free loopback port and waits until it answers.
func start(ctx context.Context) (*process, error) {
	cache, err := huggingface.CacheDir()
	if err != nil {
		return nil, err
	}
	program, err := findProgram(cache)
	if err != nil {
		return nil, err
	}
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	out, output, err := openLog(cache)
	if err != nil {
		return nil, err
	}

	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	cmd := exec.CommandContext(life, program, "serve")
	cmd.Env = environment(address)
	cmd.Stdout, cmd.Stderr = out, out
	p := &process{api: api{"http://" + address}, output: output, cancel: cancel, ended: make(chan struct{})}
	go func() {
		defer close(p.ended)
		defer out.Close()
		p.err = runGroup(cmd)
	}()
	if err := p.await(ctx); err != nil {
		p.stop()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, fmt.Errorf("start `%s serve`: %w; its log, %s, ends:\n%s", program, err, output.path, output.tail())
	}
	return p, nil
}

func findProgram(cache string) (string, error) {
	for _, name := range []string{"ollama", filepath.Join(cache, "ollama", "bin", "ollama")} {
		if program, err := exec.LookPath(name); err == nil {
			return program, nil
		}
	}
	return "", fault.Input("local models need Ollama, which is neither running nor on PATH; install it from https://ollama.com/download, or run `scripts/quickstart --install-only` in a checkout")
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("find a port for Ollama: %w", err)
	}
	defer listener.Close()
	return listener.Addr().String(), nil
}

// environment puts our defaults before the user's variables and our demands after them,
// because the last value of a variable wins.
func environment(address string) []string {
	defaults := []string{
		// Ollama cuts a prompt that is longer than the context without a word.
		"OLLAMA_CONTEXT_LENGTH=" + strconv.Itoa(maxContext),
		// On a CPU, more slots answer little faster, and each takes memory for a whole context.
		"OLLAMA_NUM_PARALLEL=1",
		// A run alternates between up to 4 models, and unloading one discards its prompt cache. Ollama's defaults
		// are 3 models and 5 idle minutes. It still unloads a model when another needs the memory.
		"OLLAMA_MAX_LOADED_MODELS=4",
		"OLLAMA_KEEP_ALIVE=-1",
	}
	// OLLAMA_GO_TEMPLATE=0 would disable the template of each chatFormat. An empty value selects Ollama's default.
	return append(append(defaults, os.Environ()...), "OLLAMA_HOST="+address, "OLLAMA_NO_CLOUD=1", "OLLAMA_GO_TEMPLATE=")
}

// runGroup runs cmd in a process group of its own, out of reach of the terminal's Ctrl-C,
// and leaves nothing of that group behind.
func runGroup(cmd *exec.Cmd) error {
	// Linux sends the parent-death signal when the starting thread ends, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = processAttributes()
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = stopTimeout
	if err := cmd.Start(); err != nil {
		return err
	}
	err := cmd.Wait()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // fails when no runner is left, as is usual
	return err
}

func (p *process) await(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		version, err := p.api.version(ctx)
		if err == nil {
			p.version = version
			return nil
		}
		select {
		case <-p.ended:
			if p.err == nil {
				return errors.New("it ended without serving")
			}
			return p.err
		case <-ctx.Done():
			return fmt.Errorf("no answer in %v", startTimeout)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (p *process) stop() {
	p.cancel()
	<-p.ended
}
