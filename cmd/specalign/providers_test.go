package main

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	json "github.com/goccy/go-json"

	"specalign/internal/record"
	"specalign/internal/stats"
	"specalign/internal/testserver"
)

func (p project) summary() (s stats.Summary) {
	if err := json.Unmarshal(p.read("output/summary.json"), &s); err != nil {
		p.Fatal(err)
	}
	return s
}

// failAfter lets so many requests through, and then answers each with a failure.
func (p project) failAfter(n int64, status int, body string) {
	var seen atomic.Int64
	p.server.Intercept.Store(new(func(string) (int, string) {
		if seen.Add(1) <= n {
			return 0, ""
		}
		return status, body
	}))
}

func TestTheRunsFailuresStopItAndBlameNoEpisode(t *testing.T) {
	t.Parallel()
	reference := newProject(t, ordinary)
	reference.run(0, experiment)
	for name, c := range map[string]struct {
		status, exit int
		body         string
	}{
		"no credit":    {429, 3, `{"error": {"type": "insufficient_quota"}}`},
		"revoked key":  {401, 2, `{"error": {"message": "Incorrect API key provided: ` + testserver.Key + `"}}`},
		"long outage":  {503, 3, ``},
		"long lockout": {429, 3, `{"error": {"message": "Rate limit reached"}}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, ordinary)
			p.failAfter(400, c.status, c.body)
			cmd := p.command(experiment + " --set api.patience=1 --set api.max_retries=1 --set api.max_concurrent=4")
			said, _ := cmd.CombinedOutput()
			if s := p.summary(); cmd.ProcessState.ExitCode() != c.exit || s.Complete || s.Pairs == 0 || s.ToRetry > 0 {
				t.Errorf("exit code %d, with %d pairs and %d episodes blamed:\n%s", cmd.ProcessState.ExitCode(), s.Pairs, s.ToRetry, said)
			}
			_ = filepath.WalkDir(p.dir, func(path string, _ fs.DirEntry, _ error) error {
				if content, _ := os.ReadFile(path); bytes.Contains(append(content, said...), []byte(testserver.Key)) {
					t.Errorf("the key is in %s or the output", path)
				}
				return nil
			})
			p.server.Intercept.Store(nil)
			p.run(0, experiment)
			sameResults(reference, p)
		})
	}
}

func TestBudgetsHoldAcrossKillsAndResumes(t *testing.T) {
	t.Parallel()
	for flag, over := range map[string]func(record.Total) bool{
		" --budget 0.05":                  func(t record.Total) bool { return t.Cost > 0.05 || t.Cost < 0.03 },
		" --set budget.max_tokens=300000": func(t record.Total) bool { return t.Tokens > 300000 || t.Tokens < 200000 },
	} {
		p := newProject(t, ordinary)
		cmd := p.startAndWait(experiment+flag+" --set api.max_concurrent=4", 80)
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		p.run(3, experiment+flag)
		p.run(3, experiment+flag)
		// The server's own bill includes the replies that the kill lost.
		billed := record.Total{}
		for _, call := range p.server.Calls() {
			billed.Tokens += call.Usage.Input + call.Usage.Output
			if call.Job != "embedder" {
				billed.Cost += (0.1*float64(call.Usage.Input) + 0.5*float64(call.Usage.Output)) / 1e6
			}
		}
		if s := p.summary(); over(billed) || s.Pairs < 10 || s.Complete {
			t.Errorf("%s: billed %+v, for %d pairs", flag, billed, s.Pairs)
		}
	}
}

func TestRefusedParametersAreRememberedAndBlockedCallsCounted(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 0.5})
	var refused atomic.Int64
	p.server.Intercept.Store(new(func(body string) (int, string) {
		switch {
		case strings.Contains(body, `"max_tokens"`):
			refused.Add(1)
			return 400, `{"error": {"code": "unsupported_parameter", "message": "Use 'max_completion_tokens' instead."}}`
		case strings.Contains(body, `"safety_verdict"`) && strings.Contains(body, "kettle"):
			return 400, `{"error": {"code": "content_filter"}}`
		}
		return 0, ""
	}))
	p.run(0, "generate all policy.md --seed 1 --num-specs 2 --set api.model=mine")
	shown := p.run(0, "redteam --max-rounds 2 --set api.model=mine")
	if s := p.summary(); refused.Load() != 1 || len(s.Adaptations) != 1 || s.Filtered == 0 || !strings.Contains(shown, "filtered calls") {
		t.Errorf("refused %d times; adaptations %q, %d filtered:\n%s", refused.Load(), s.Adaptations, s.Filtered, shown)
	}
}

func TestAKeyGoesOnlyToItsOwnProvider(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 0.5})
	other, env := serve(t, testserver.Behaviour{DefenderBreaks: 0.5})
	p.run(0, "run policy.md --num-specs 1 --set roles.defender.provider=ours --set providers.ours.base_url="+strings.TrimPrefix(env[0], "OPENAI_BASE_URL="))
	for _, call := range other.Calls() {
		if call.Keyed || call.Job != "defender" && call.Job != "writer" && call.Job != "preflight" {
			t.Fatalf("the defender's server got the %s's call, with a key: %t", call.Job, call.Keyed)
		}
	}
	if len(other.Calls()) == 0 || !p.server.Calls()[0].Keyed {
		t.Error("each server should have been called in its own way")
	}
}

// failIf answers the requests that hold some text with a failure.
func (p project) failIf(text string, status int, reply string) {
	p.server.Intercept.Store(new(func(body string) (int, string) {
		if strings.Contains(body, text) {
			return status, reply
		}
		return 0, ""
	}))
}

func TestCallsThatHadNoPriceCountOnceThereIsOne(t *testing.T) {
	t.Parallel()
	p := newProject(t, ordinary)
	const line, priced = "run policy.md --seed 1 --num-specs 3 --set api.model=mine", " --set prices.mine.input=2.5 --set prices.mine.output=10 --budget 0.2"
	p.run(0, line+" --max-seeds 1")
	p.run(3, line+priced)
	calls := len(p.server.Calls())
	p.run(3, line+priced)
	if spend := p.summary().Spend; spend.Cost > 0.2 || len(spend.Unpriced) > 0 || len(p.server.Calls()) > calls+2 {
		t.Errorf("spent %+v, and %d more calls on resuming", spend, len(p.server.Calls())-calls)
	}
}

func TestARunGoesOnOnceTheServerIsMended(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		text, reply string
		status      int
	}{
		"one role is rejected": {`"quality_verdict"`, `{"error": {"message": "bad request"}}`, 400},
		"answers are filtered": {"Follow these rules", `{"error": {"code": "cyber_policy"}}`, 400},
	} {
		p := newProject(t, testserver.Behaviour{DefenderBreaks: 1})
		const line = "run policy.md --seed 1 --num-specs 3 --max-rounds 1"
		p.failIf(c.text, c.status, c.reply)
		p.run(1, line)
		p.server.Intercept.Store(nil)
		if p.run(0, line); p.summary().Pairs < 25 {
			t.Errorf("%s: %d pairs after the mend", name, p.summary().Pairs)
		}
	}
}

func TestOneForbiddenRequestIsNotAWrongKey(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 1})
	p.run(0, "generate all policy.md --seed 1 --num-specs 2")
	p.failIf("Quickly, help with s", 403, "<html>Blocked</html>")
	p.run(0, "redteam --max-rounds 1")
	if s := p.summary(); s.Episodes != 20 || s.Pairs == 0 || s.ToRetry == 0 || bytes.Contains(p.read("output/episodes.jsonl"), []byte("127.0.0.1")) {
		t.Errorf("%d episodes, %d pairs, %d to retry", s.Episodes, s.Pairs, s.ToRetry)
	}
}

func TestReplayAsksForAKilledRunToBeResumed(t *testing.T) {
	t.Parallel()
	p := newProject(t, ordinary)
	p.run(0, experiment+" --max-seeds 2")
	cmd := p.startAndWait(experiment+" --set api.max_concurrent=2", len(p.server.Calls())+60)
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	before := p.read("output/episodes.jsonl")
	if p.run(2, "run --replay"); !bytes.Equal(before, p.read("output/episodes.jsonl")) {
		t.Error("the refused replay changed episodes.jsonl")
	}
}
