package pipeline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"specalign/internal/config"
	"specalign/internal/fault"
	"specalign/internal/folder"
	"specalign/internal/record"
	"specalign/internal/stats"
	"specalign/internal/testserver"
)

type unwatched struct{}

func (unwatched) Plan(stats.Plan)                                      {}
func (unwatched) Progress(stats.Progress)                              {}
func (unwatched) Episode(record.Episode, []record.Pair, []record.Drop) {}

func TestHorizonLetsEveryEpisodeStart(t *testing.T) {
	for i := 1; i < 20000; i++ {
		if h := horizon(i); h < horizon(i-1) || h >= i || i-h > 4096 {
			t.Fatalf("horizon(%d) is %d", i, h)
		}
	}
}

// Each seed draws a run, and then a history of its own: any slots, pilots, targets, budgets and
// stops at any call. After every step the files are a prefix of the straight run's, a replay
// agrees with them, and no call has been paid for twice.
func TestSchedulerProperties(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			behaviour := testserver.Behaviour{DefenderBreaks: 0.2 + 0.6*random.Float64(), WriterBreaks: 0.3, AttackerRefuses: 0.05, Latency: 500 * time.Microsecond}
			base := fmt.Sprintf("global.seed=%d specgen.num_specs=5 specgen.seeds_per_spec=%d redteam.max_rounds_per_seed=3 redteam.enable_role_swap=%t redteam.context_pool.max_size=%d redteam.attacker=%s",
				seed, 6+random.IntN(3), seed%2 == 0, 1+random.IntN(6), []string{"model", "model", "template"}[seed%3])
			straight, winding := newTrial(t, behaviour, base), newTrial(t, behaviour, base)
			straight.do(0, "")
			// A higher target would make more seeds, and so play episodes that the straight run never has.
			most := min(30, bytes.Count(straight.read(folder.Pairs), []byte("\n")))
			for range 4 {
				step := []string{"", "redteam.max_seeds=%d", "redteam.target_pairs=%d", "budget.max_tokens=%d0000"}[random.IntN(4)]
				stopAt := int64(0)
				if step == "" {
					stopAt = 1 + random.Int64N(300)
				} else {
					step = fmt.Sprintf(step, 5+random.IntN(most-4))
				}
				winding.do(stopAt, fmt.Sprintf("api.max_concurrent=%d %s", 1+random.IntN(32), step))
				for _, name := range []string{folder.Episodes, folder.Pairs} {
					if !bytes.HasPrefix(straight.read(name), winding.read(name)) {
						t.Fatalf("after %q, %s is no prefix of the straight run's", step, name)
					}
				}
				if winding.read(folder.Pairs) != nil {
					winding.run(t.Context(), Task{Play: true, Replay: true}, "")
				}
			}
			winding.do(0, "")
			for _, name := range append(draftedFiles(), folder.Episodes, poolFile) {
				if !bytes.Equal(straight.read(name), winding.read(name)) {
					t.Errorf("%s differs", name)
				}
			}
			if a, b := straight.chats(), winding.chats(); a != b || a == 0 {
				t.Errorf("%d chat calls, against %d for the straight run", b, a)
			}
		})
	}
}

type trial struct {
	*testing.T
	dir, settings string
	server        *testserver.Server
}

func newTrial(t *testing.T, b testserver.Behaviour, settings string) trial {
	tr := trial{T: t, dir: t.TempDir(), server: &testserver.Server{Behaviour: b}}
	listener := httptest.NewServer(tr.server)
	t.Cleanup(listener.Close)
	tr.settings = fmt.Sprintf("%s output.base_dir=%s providers.openai.base_url=%s/v1 providers.openai.api_key_env=", settings, tr.dir, listener.URL)
	return tr
}

// do runs everything, and interrupts it at a request unless stopAt is 0.
func (tr trial) do(stopAt int64, settings string) {
	ctx, stop := context.WithCancelCause(tr.Context())
	defer stop(nil)
	var requests atomic.Int64
	tr.server.Intercept.Store(new(func(string) (int, string) {
		if requests.Add(1) == stopAt {
			stop(fault.Stopped("interrupted"))
		}
		return 0, ""
	}))
	tr.run(ctx, Task{Command: "run", First: Rules, Last: Seeds, Play: true}, settings)
}

func (tr trial) run(ctx context.Context, task Task, settings string) {
	var flags []config.Flag
	for _, pair := range strings.Fields(tr.settings + " " + settings) {
		key, value, _ := strings.Cut(pair, "=")
		flags = append(flags, config.Flag{Key: key, Value: value})
	}
	cfg, err := config.Load("", nil, flags)
	if err == nil {
		_, err = Do(ctx, cfg, task, unwatched{}, slog.New(slog.DiscardHandler))
	}
	if err != nil && !errors.Is(err, fault.ErrStopped) {
		tr.Fatalf("%+v with %s: %v", task, settings, err)
	}
}

func (tr trial) read(name string) []byte {
	content, _ := os.ReadFile(filepath.Join(tr.dir, name))
	return content
}

func (tr trial) chats() (n int) {
	for _, call := range tr.server.Calls() {
		if call.Messages != nil {
			n++
		}
	}
	return n
}
