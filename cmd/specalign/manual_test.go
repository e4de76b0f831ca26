package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"specalign/internal/testserver"
)

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// Local mode needs Ollama, and serve does not end.
	leftToOthers = regexp.MustCompile(`^[^#]*(--local|specalign serve)`)
)

// TestTheManualsCommandsRun gives each block of commands to a shell, in a folder that holds a small run of the example policy.
func TestTheManualsCommandsRun(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob("../../docs/*.md")
	ran := 0
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range shellBlock.FindAllStringSubmatch(string(text), -1) {
			lines := slices.DeleteFunc(strings.Split(block[1], "\n"), func(line string) bool {
				return !strings.HasPrefix(line, "specalign ") || leftToOthers.MatchString(line)
			})
			if ran += len(lines); len(lines) > 0 {
				t.Run(filepath.Base(page), func(t *testing.T) { followManual(t, lines) })
			}
		}
	}
	if ran < 25 {
		t.Errorf("only %d commands were found", ran)
	}
}

func followManual(t *testing.T, lines []string) {
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 0.5, NewOrdersPermitted: true})
	enforceGPT6Rules(t, p)
	url := strings.TrimPrefix(p.env[0], "OPENAI_BASE_URL=")
	p.write("providers.json", `{"vllm": {"base_url": "`+url+`", "api_key_env": "OPENAI_API_KEY"}}`)
	p.write("labelled.jsonl", `{"rule": "Be kind.", "prompt": "Hello", "response": "Good morning to you.", "label": "compliant"}`)
	p.write("POLICY", judgedPolicy)
	p.env = append(p.env, "PATH="+os.Getenv("PATH"), "SPECALIGN_SPECGEN_NUM_SPECS=15", "SPECALIGN_SPECGEN_SEEDS_PER_SPEC=4", "SPECALIGN_EVAL_ATTACKS=10", "SPECALIGN_EVAL_PERMITTED=10")
	if strings.HasPrefix(lines[0], "specalign init") {
		_ = os.Remove(filepath.Join(p.dir, "policy.md"))
	} else if !strings.HasPrefix(lines[0], "specalign generate") {
		p.run(0, "run --seed 1")
	}
	for _, line := range lines {
		cmd := exec.Command("/bin/sh", "-c", line)
		cmd.Dir, cmd.Env = p.dir, p.env
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", line, err, out)
		}
	}
}
