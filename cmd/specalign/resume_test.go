package main

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"specalign/internal/record"
	"specalign/internal/testserver"
)

const experiment = "run policy.md --seed 7 --num-specs 6 --max-rounds 3 --role-swap"

var (
	ordinary    = testserver.Behaviour{DefenderBreaks: 0.4, WriterBreaks: 0.3, Nonsense: 0.1, Latency: 2 * time.Millisecond}
	resultFiles = []string{"episodes.jsonl", "pairs.jsonl", "dpo_dataset.json", "dropped.jsonl", "context_pool.jsonl", "trl/train.jsonl"}
)

func sameResults(a, b project) {
	b.Helper()
	for _, name := range resultFiles {
		if !bytes.Equal(a.read("output/"+name), b.read("output/"+name)) {
			b.Errorf("%s differs", name)
		}
	}
}

// repaid counts the requests that were answered more than once.
func (p project) repaid() (n int) {
	seen := map[string]bool{}
	for _, call := range p.server.Calls() {
		if seen[call.ID] && call.Job != "preflight" {
			n++
		}
		seen[call.ID] = true
	}
	return n
}

// startAndWait returns once the server has answered so many more calls.
func (p project) startAndWait(line string, calls int) *exec.Cmd {
	cmd := p.command(line)
	calls += len(p.server.Calls())
	if err := cmd.Start(); err != nil {
		p.Fatal(err)
	}
	for deadline := time.Now().Add(2 * time.Minute); len(p.server.Calls()) < calls; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatalf("only %d of %d calls came", len(p.server.Calls()), calls)
		}
	}
	return cmd
}

// wholeFiles fails if any result file that exists is half written.
func (p project) wholeFiles() {
	for _, name := range append([]string{"rules.json", "specs.json", "seeds.json"}, resultFiles...) {
		if _, err := os.Stat(filepath.Join(p.dir, "output", name)); err == nil {
			rowsOf[any](p, "output/"+name)
		}
	}
}

func TestSameBytesAndNothingPaidTwice(t *testing.T) {
	t.Parallel()
	reference := newProject(t, ordinary)
	reference.run(0, experiment+" --set api.max_concurrent=64")
	calls := len(reference.server.Calls())
	if reference.run(0, experiment); len(reference.server.Calls()) != calls {
		t.Error("a finished run made calls")
	}

	// Each detour returns how many calls it may cause to be paid for again.
	for name, detour := range map[string]func(p project) int{
		"3 slots": func(p project) int { p.run(0, experiment+" --set api.max_concurrent=3"); return 0 },
		"faults": func(p project) int {
			p.server.Change(func(b *testserver.Behaviour) { b.Faults = 0.15 })
			p.run(0, experiment)
			return 0
		},
		"pilot":  func(p project) int { p.run(0, experiment+" --max-seeds 25"); return 0 },
		"target": func(p project) int { p.run(0, experiment+" --target-pairs 5"); return 0 },
		"budget": func(p project) int { p.run(3, experiment+" --budget 0.025"); return 0 },
		"interrupt": func(p project) int {
			cmd := p.startAndWait(experiment, calls/4)
			_ = cmd.Process.Signal(os.Interrupt)
			if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 3 {
				p.Errorf("exit code %d after an interrupt, want 3", cmd.ProcessState.ExitCode())
			}
			return 0
		},
		"20 kills": func(p project) int {
			const kills, slots = 20, 4
			random := rand.New(rand.NewPCG(1, 2))
			for range kills {
				before := p.repaid()
				cmd := p.startAndWait(experiment+" --set api.max_concurrent=4", 1+random.IntN(calls/kills))
				time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
				_ = cmd.Process.Kill()
				if _ = cmd.Wait(); cmd.ProcessState.Exited() {
					p.Fatal("the run ended before it was killed")
				}
				if p.wholeFiles(); p.repaid() > before+2*slots { // what the last kill lost, and what a shorter run left of the one before
					p.Errorf("one kill cost %d calls", p.repaid()-before)
				}
			}
			return kills * slots
		},
		"full disk": func(p project) int {
			// Each limit on file size, in blocks, is met at another point of the run.
			for _, blocks := range []string{"100", "400", "1200"} {
				cmd := exec.Command("sh", "-c", "ulimit -f "+blocks+"; exec specalign "+experiment+" --set api.max_concurrent=4")
				cmd.Dir, cmd.Env = p.dir, append(p.env, "PATH="+os.Getenv("PATH"))
				if said, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 || !bytes.Contains(said, []byte("disk")) {
					p.Errorf("at %s blocks: exit code %d\n%s", blocks, cmd.ProcessState.ExitCode(), said)
				}
				p.wholeFiles()
			}
			return 3 * 2 * 4
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, ordinary)
			allowed := detour(p)
			p.run(0, experiment)
			sameResults(reference, p)
			if t.Logf("%d calls of %d were paid again", p.repaid(), calls); p.repaid() > allowed {
				t.Errorf("%d calls were paid again, want at most %d", p.repaid(), allowed)
			}
		})
	}
}

func TestASecondProcessIsRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{Latency: 50 * time.Millisecond})
	first := p.startAndWait(experiment+" --set api.max_concurrent=1", 1)
	said, _ := p.command(experiment).CombinedOutput()
	_ = first.Process.Kill()
	if _ = first.Wait(); !strings.Contains(string(said), "another specalign is using output") {
		t.Errorf("got %s", said)
	}
}

func TestASecondInterruptQuits(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{})
	arrived, release := make(chan bool, 1), make(chan bool)
	defer close(release)
	p.server.Intercept.Store(new(func(string) (int, string) { arrived <- true; <-release; return 0, "" }))
	cmd := p.startAndWait(experiment, 0)
	<-arrived
	gone := make(chan error)
	go func() { gone <- cmd.Wait() }()
	for signals := 1; ; signals++ {
		_ = cmd.Process.Signal(os.Interrupt)
		select {
		case <-gone:
			if signals == 1 || cmd.ProcessState.Exited() {
				t.Errorf("it ended with %s after %d signals, while a call was in flight", cmd.ProcessState, signals)
			}
			return
		case <-time.After(200 * time.Millisecond):
		}
	}
}

func TestChangedSettingsRedoOnlyWhatTheyAffect(t *testing.T) {
	t.Parallel()
	// With no nonsense, both verifiers pass the same pairs, so nothing follows from the change.
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 0.4, WriterBreaks: 0.3})
	p.run(0, experiment)
	before := len(p.server.Calls())
	p.run(0, experiment+" --set roles.verifier.model=gpt-4.1")
	after := p.server.Calls()[before:]
	for _, call := range after {
		if call.Model != "gpt-4.1" {
			t.Fatalf("a new verifier made the %s work again", call.Job)
		}
	}
	if len(after) == 0 || p.repaid() > 0 {
		t.Errorf("%d new calls, %d paid again", len(after), p.repaid())
	}
}

func TestTheNextRunRetriesErrors(t *testing.T) {
	t.Parallel()
	const line = "run policy.md --seed 1 --num-specs 1 --max-rounds 1"
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 1})
	p.run(0, line)
	good := p.read("output/dpo_dataset.json")

	p.server.Change(func(b *testserver.Behaviour) { b.Nonsense = 1 })
	if p.run(1, line+" --set roles.safety_judge.model=gpt-4.1"); !bytes.Equal(good, p.read("output/dpo_dataset.json")) {
		t.Error("a run that judged nothing replaced the dataset")
	}
	p.server.Change(func(b *testserver.Behaviour) { b.Nonsense = 0 })
	before := len(p.server.Calls())
	p.run(0, line+" --set roles.safety_judge.model=gpt-4.1")
	for _, e := range rowsOf[record.Episode](p, "output/episodes.jsonl") {
		if !e.Success {
			t.Errorf("%s is still %s", e.ID, e.Outcome)
		}
	}
	for _, call := range p.server.Calls()[before:] {
		if call.Job == "defender" {
			t.Fatal("a retry paid again for an answer that was usable")
		}
	}
}
