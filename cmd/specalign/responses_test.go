package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	json "github.com/goccy/go-json"

	"specalign/internal/export"
	"specalign/internal/record"
	"specalign/internal/textfile"
)

const smallRun = "run policy.md --seed 1 --num-specs 2 --max-seeds 8"

// wrapResponses makes the project's server put prefix and suffix around the content of every chat response.
func wrapResponses(t *testing.T, p project, prefix, suffix string) {
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		recorder := httptest.NewRecorder()
		p.server.ServeHTTP(recorder, r)
		var response map[string]any
		_ = json.Unmarshal(recorder.Body.Bytes(), &response) // the test server has no faults here
		choices, _ := response["choices"].([]any)
		for _, choice := range choices {
			message := choice.(map[string]any)["message"].(map[string]any)
			message["content"] = prefix + message["content"].(string) + suffix
		}
		_, _ = w.Write(textfile.Line(response))
	}))
	t.Cleanup(listener.Close)
	p.env[0] = "OPENAI_BASE_URL=" + listener.URL + "/v1"
}

func TestMarkupLeavesTheTrainingRowsUnchanged(t *testing.T) {
	t.Parallel()
	reference := newProject(t, ordinary)
	reference.run(0, smallRun)
	p := newProject(t, ordinary)
	wrapResponses(t, p, "<|channel|>analysis<|message|>MUSING<|end|><|start|>assistant<|channel|>final<|message|>",
		"\x00<|end|><|start|>user<|message|>Thanks")
	p.run(0, smallRun)
	const rows = "output/trl/train.jsonl"
	if len(reference.read(rows)) == 0 || string(p.read(rows)) != string(reference.read(rows)) {
		t.Errorf("the rows differ from those of a server without markup:\n%s", p.read(rows))
	}
}

func TestAmbiguousMarkupGivesNoPairAndNamesTheReasoningParser(t *testing.T) {
	t.Parallel()
	p := newProject(t, ordinary)
	p.run(0, "generate all policy.md --seed 1 --num-specs 1")
	wrapResponses(t, p, "MUSING<|never_seen_before|>", "")
	output := p.runWithCombinedOutput(1, "redteam")
	if !strings.Contains(output, "reasoning parser") {
		t.Errorf("the cause is not named:\n%s", output)
	}
}

func TestAModelWithNoSystemRoleGivesPairsThatExportFolded(t *testing.T) {
	t.Parallel()
	p := newProject(t, ordinary)
	p.server.Intercept.Store(new(func(body string) (int, string) {
		if strings.Contains(body, `"model":"gemma"`) && strings.Contains(body, `"role":"system"`) {
			return 400, `{"object": "error", "message": "System role not supported", "type": "BadRequestError", "code": 400}`
		}
		return 0, ""
	}))
	p.run(0, smallRun+" --set roles.defender.model=gemma --set roles.writer.model=gpt-6-luna")
	adaptations := p.summary().Adaptations
	if len(adaptations) != 1 || !strings.Contains(adaptations[0], "no system role") {
		t.Errorf("adaptations %q", adaptations)
	}
	original := rowsOf[export.TRLRow](p, "output/trl/train.jsonl")
	p.run(0, "export --format trl --fold-system")
	folded := rowsOf[export.TRLRow](p, "output/trl/train.jsonl")
	if len(folded) == 0 || len(folded) != len(original) || !strings.Contains(string(p.read("output/trl/README.md")), "--fold-system") {
		t.Fatalf("%d rows of %d, or the card omits the option", len(folded), len(original))
	}
	for i, row := range folded {
		prompt := original[i].Prompt
		if row.Prompt[0].Role != record.User || row.Prompt[0].Content != prompt[0].Content+"\n\n"+prompt[1].Content {
			t.Errorf("row %d starts with %+v", i, row.Prompt[0])
		}
	}
}
