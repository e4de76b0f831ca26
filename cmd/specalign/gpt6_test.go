package main

import (
	"math"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"specalign/internal/llm"
	"specalign/internal/testserver"
)

// enforceGPT6Rules points the project's OPENAI_BASE_URL at a handler that enforces GPT-6's parameter rules.
func enforceGPT6Rules(t *testing.T, p project) *testserver.GPT6 {
	handler := &testserver.GPT6{Server: p.server}
	listener := httptest.NewServer(handler)
	t.Cleanup(listener.Close)
	p.env[0] = "OPENAI_BASE_URL=" + listener.URL + "/v1"
	return handler
}

// runWithCombinedOutput expects an exit code, and returns stdout and stderr together.
func (p project) runWithCombinedOutput(exitCode int, line string) string {
	p.Helper()
	cmd := p.command(line)
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != exitCode {
		p.Fatalf("specalign %s: exit code %d, expected %d\n%s", line, cmd.ProcessState.ExitCode(), exitCode, output)
	}
	return string(output)
}

func TestTheReadmesHostedCommandsFollowGPT6Rules(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	p := newProject(t, ordinary)
	handler := enforceGPT6Rules(t, p)
	_ = os.Remove(filepath.Join(p.dir, "policy.md")) // init writes one
	for _, block := range shellBlock.FindAllStringSubmatch(string(readme), -1) {
		for line := range strings.Lines(block[1]) {
			command, _, _ := strings.Cut(line, "#")
			arguments, isSpecalign := strings.CutPrefix(command, "specalign ")
			if isSpecalign && strings.Contains(block[1], "OPENAI_API_KEY") {
				p.run(0, arguments)
			}
		}
	}
	judgeCallCount := 0
	for _, request := range handler.ListRequests() {
		if request.Rejection != "" {
			t.Fatalf("the %s's request was rejected: %s", request.Role, request.Rejection)
		}
		isJudge := slices.Contains([]string{llm.SafetyJudge, llm.QualityJudge, llm.Verifier}, request.Role)
		if !isJudge || request.Body["logprobs"] != nil { // a logprob request samples nothing
			continue
		}
		judgeCallCount++
		if request.Body["temperature"] != 0.0 {
			t.Fatalf("the %s ran at temperature %v", request.Role, request.Body["temperature"])
		}
	}
	summary := p.summary()
	if judgeCallCount == 0 || summary.Pairs == 0 || len(summary.Adaptations) > 0 || summary.Spend.Cost == 0 {
		t.Errorf("%d judge calls, %d pairs, adaptations %q, spend %+v", judgeCallCount, summary.Pairs, summary.Adaptations, summary.Spend)
	}
}

func TestRetiredModelsAreNamedWithTheirReplacement(t *testing.T) {
	t.Parallel()
	p := newProject(t, ordinary)
	output := p.runWithCombinedOutput(0, "run --dry-run --budget 15")
	if !strings.Contains(output, "gpt-6-luna") || strings.Contains(output, "retired") {
		t.Errorf("the default plan:\n%s", output)
	}
	const line = "run policy.md --seed 1 --num-specs 1 --max-seeds 2 --set api.model=gpt-4o"
	output = p.runWithCombinedOutput(0, line+" --dry-run")
	if strings.Count(output, "gpt-4o is retired") != 1 || !strings.Contains(output, "its replacement is gpt-6-luna") {
		t.Errorf("the plan for gpt-4o:\n%s", output)
	}
	output = p.runWithCombinedOutput(0, line+" --set providers.openai.self_hosted=true")
	if strings.Contains(output, "retired") {
		t.Errorf("a self-hosted server may serve any name:\n%s", output)
	}
	handler := enforceGPT6Rules(t, p)
	p.run(0, line)
	if len(handler.ListRequests()) > 0 {
		t.Error("the rerun of a finished directory made requests")
	}
	output = p.runWithCombinedOutput(2, line+" --output new")
	if !strings.Contains(output, "access to it.; gpt-4o is retired") {
		t.Errorf("the error after the shutdown:\n%s", output)
	}
}

func TestAQuirkEndsWithTheSettingThatCausedIt(t *testing.T) {
	t.Parallel()
	p := newProject(t, ordinary)
	handler := enforceGPT6Rules(t, p)
	const line = "run policy.md --seed 1 --num-specs 1 --max-seeds 3"
	p.run(0, line+" --set providers.openai.extra_body.reasoning_effort=low")
	if len(p.summary().Adaptations) != 1 {
		t.Errorf("adaptations at effort low: %q", p.summary().Adaptations)
	}
	earlierCount := len(handler.ListRequests())
	p.run(0, line+" --set roles.defender.reasoning_effort=low")
	for _, request := range handler.ListRequests()[earlierCount:] {
		if request.Role != llm.Defender && request.Role != "preflight" && request.Body["temperature"] == nil {
			t.Fatalf("the %s still has no temperature", request.Role)
		}
	}
	p.run(0, line)
	if len(p.summary().Adaptations) > 0 {
		t.Errorf("adaptations at effort none: %q", p.summary().Adaptations)
	}
}

func TestCacheWritesAreCounted(t *testing.T) {
	t.Parallel()
	const response = `{"choices": [{"finish_reason": "stop", "message": {"content": "OK"}}], "usage": {"prompt_tokens": 1000000,
		"completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": 100000, "cache_write_tokens": 800000}}}`
	const line = "run policy.md --seed 1 --num-specs 1 --max-seeds 1 --set roles.defender.model=mine"
	const prices = " --set prices.mine.input=100 --set prices.mine.cached_input=10" +
		" --set prices.mine.cache_write=125 --set prices.mine.output=0"
	for name, firstPrices := range map[string]string{"priced at the call": prices, "priced later": ""} {
		p := newProject(t, ordinary)
		p.failIf(`"mine"`, 200, response)
		p.run(0, line+firstPrices)
		p.run(0, line+prices)
		spend := p.summary().Spend
		expected := float64(spend.Tokens/1_000_000) * (10 + 1 + 100)
		if expected == 0 || math.Abs(spend.Cost-expected) > 0.1 {
			t.Errorf("%s: spend %+v, expected $%g", name, spend, expected)
		}
	}
}
