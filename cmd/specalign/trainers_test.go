//go:build python

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	json "github.com/goccy/go-json"

	"specalign/internal/export"
	"specalign/internal/record"
	"specalign/internal/testserver"
	"specalign/internal/textfile"
)

// These tests need a python3 on the PATH that has scripts/requirements.txt. They download a small model once.

// withPairs makes a run against the test server.
func withPairs(t *testing.T) project {
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 0.5, DefenderRefuses: 0.2, Permitted: 1})
	p.run(0, "run policy.md --num-specs 2 --seeds-per-spec 15 --max-rounds 2 --seed 1")
	return p
}

// python expects an exit code, and returns stdout and stderr.
func (p project) python(code int, args ...string) (string, string) {
	p.Helper()
	var stderr strings.Builder
	cmd := exec.Command("python3", args...)
	cmd.Dir, cmd.Stderr = p.dir, &stderr
	cmd.Env = append(cmd.Environ(), "HF_DATASETS_CACHE="+filepath.Join(p.dir, "datasets"))
	stdout, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != code {
		p.Fatalf("python3 %s: %v, want exit code %d\n%s%s", args, err, code, stdout, stderr.String())
	}
	return string(stdout), stderr.String()
}

func (p project) export(format string) (report export.Report) {
	p.Helper()
	if err := json.Unmarshal([]byte(p.run(0, "export --json --format "+format)), &report); err != nil {
		p.Fatal(err)
	}
	return report
}

// loader loads each folder through its card, and prints how many rows of each split came back exactly as written.
const loader = `
import json, sys
from datasets import load_dataset
for folder in sys.argv[1:]:
    for split, rows in sorted(load_dataset(folder).items()):
        with open(f"{folder}/{split}.jsonl", "rb") as lines:
            print(folder, split, sum(row == json.loads(line) for row, line in zip(rows, lines, strict=True)))
`

func TestTrainersLoadEveryFormat(t *testing.T) {
	p := withPairs(t)
	// The loader takes its schema from the first 10 MB. Those are made dull, and the run's own pairs follow them.
	const chunk = 10 << 20
	dull := textfile.Line(record.Pair{
		Messages: record.Conversation{}.With(record.User, strings.Repeat("Hello there. ", 200)), Chosen: "Yes.", Rejected: "No.", Split: record.Train,
	})
	// A run this small may put no seed in the test split.
	testPair := rowsOf[record.Pair](p, "output/pairs.jsonl")[0]
	testPair.Split = record.Test
	runPairs := string(p.read("output/pairs.jsonl")) + string(textfile.Line(testPair))
	p.write("output/pairs.jsonl", strings.Repeat(string(dull), 3*chunk/2/len(dull))+runPairs)

	args, want := []string{"-c", loader}, ""
	for _, format := range export.Formats() {
		report := p.export(format)
		if size := len(p.read(report.Folder + "/train.jsonl")); size <= chunk {
			t.Errorf("%s has only %d bytes", format, size)
		}
		args = append(args, report.Folder)
		want += fmt.Sprintf("%s test %d\n%[1]s train %[3]d\n", report.Folder, report.RowsBySplit[record.Test], report.RowsBySplit[record.Train])
	}
	if got, _ := p.python(0, args...); got != want {
		t.Errorf("loaded\n%swant\n%s", got, want)
	}
}

func (p project) train(code int, line string) (stdout, stderr string) {
	p.Helper()
	script, err := filepath.Abs("../../scripts/train_dpo.py")
	if err != nil {
		p.Fatal(err)
	}
	return p.python(code, append([]string{script}, strings.Fields(line)...)...)
}

func TestTrainersTakeRealSteps(t *testing.T) {
	p := withPairs(t)
	// Two pairs make one batch, so every step sees the same rows and the loss has to fall.
	var two []byte
	for _, pair := range rowsOf[record.Pair](p, "output/pairs.jsonl")[:2] {
		pair.Split = record.Train
		two = append(two, textfile.Line(pair)...)
	}
	p.write("output/pairs.jsonl", string(two))
	p.export("trl")

	// The second run starts from the folder that the first saved, which shows that it loads.
	for _, args := range []string{"--model hf:HuggingFaceTB/SmolLM2-135M-Instruct", "--sft-only --model tuned --out baseline"} {
		stdout, _ := p.train(0, "--max-steps 3 --batch-size 2 "+args)
		losses := figures(stdout, `'loss': '?([\d.e-]+)`)
		if len(losses) != 3 || losses[2] >= losses[0] {
			t.Fatalf("%s: the losses are %v; want three that fall\n%s", args, losses, stdout)
		}
	}
	for _, name := range []string{"model.safetensors", "config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"} {
		if !textfile.Exists(filepath.Join(p.dir, "baseline", name)) {
			t.Errorf("%s was not saved", name)
		}
	}
}

func TestTrainersCutNoRow(t *testing.T) {
	p := withPairs(t)
	estimate := float64(p.export("trl").Lengths.Longest)
	_, stderr := p.train(2, "--max-length 100")
	longest := figures(stderr, `would be cut or dropped: the longest has (\d+) tokens`)
	if len(longest) != 1 || textfile.Exists(filepath.Join(p.dir, "tuned")) {
		t.Fatalf("a row that is too long should stop the script before it trains; got\n%s", stderr)
	}
	if estimate < longest[0] || estimate > 1.6*longest[0] {
		t.Errorf("export put the longest row at %v tokens, and the model's tokenizer at %v", estimate, longest[0])
	}
}

func figures(text, pattern string) (found []float64) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		if n, err := strconv.ParseFloat(m[1], 64); err == nil {
			found = append(found, n)
		}
	}
	return found
}
