package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"specalign/internal/record"
	"specalign/internal/stats"
	"specalign/internal/testserver"
	"specalign/internal/textfile"
)

// These tests run this build on output directories that commit 957d704 wrote; testdata/format2/generate.sh has the commands.
// A failure means that an upgrade would lose users' data or repeat paid calls. Fix the code, and never regenerate the archive.

const (
	editedCommandLine     = "run policy.md --num-specs 2 --seeds-per-spec 3 --max-rounds 2"
	unfinishedCommandLine = "run policy.md --seed 7 --num-specs 2 --seeds-per-spec 5 --max-rounds 2"
	arenaCommandLine      = "arena tournament --set arena.pairs=true --max-rounds 2"
)

var (
	stageFiles = []string{"rules.json", "specs.json", "seeds.json"}
	pairFiles  = []string{"pairs.jsonl", "dpo_dataset.json", "dropped.jsonl", "trl/train.jsonl"}
)

// extractProject returns a copy of the archived project with the given name, with a test server of its own.
func extractProject(t *testing.T, name string) project {
	t.Helper()
	directory := t.TempDir()
	output, err := exec.Command("tar", "-xzf", "testdata/format2/projects.tar.gz", "-C", directory, name).CombinedOutput()
	if err != nil {
		t.Fatalf("extracting %s: %v\n%s", name, err, output)
	}
	p := project{TB: t, dir: filepath.Join(directory, name)}
	p.server, p.env = serve(t, testserver.Behaviour{DefenderBreaks: 0.5, WriterBreaks: 0.2})
	for _, variable := range p.env {
		url, found := strings.CutPrefix(variable, "OPENAI_BASE_URL=")
		if found && name == "local" {
			p.env = append(p.env, "SPECALIGN_PROVIDERS_VLLM_BASE_URL="+url)
		}
	}
	return p
}

// runForOutput expects exit code 0, and returns stdout and stderr.
func (p project) runForOutput(line string) string {
	p.Helper()
	output, err := p.command(line).CombinedOutput()
	if err != nil {
		p.Fatalf("specalign %s: %v\n%s", line, err, output)
	}
	return string(output)
}

// readFiles returns the content of each named file in directory, by its path in the project.
func (p project) readFiles(directory string, names ...string) map[string][]byte {
	p.Helper()
	contents := map[string][]byte{}
	for _, name := range names {
		path := filepath.Join(directory, name)
		contents[path] = p.read(path)
	}
	return contents
}

func (p project) assertFilesEqual(expected map[string][]byte) {
	p.Helper()
	for path, content := range expected {
		if !bytes.Equal(p.read(path), content) {
			p.Errorf("%s differs from the stored file; if a record has a new field, it needs omitzero", path)
		}
	}
}

func (p project) assertNoCalls() {
	p.Helper()
	calls := p.server.Calls()
	if len(calls) > 0 {
		p.Errorf("%d model calls, the first by the %s; expected none", len(calls), calls[0].Job)
	}
}

func (p project) assertContains(text, expected string) {
	p.Helper()
	if !strings.Contains(text, expected) {
		p.Errorf("expected %q in:\n%s", expected, text)
	}
}

// findOnlyPath returns the project's one path that matches pattern.
func (p project) findOnlyPath(pattern string) string {
	p.Helper()
	paths, err := filepath.Glob(filepath.Join(p.dir, pattern))
	if err != nil || len(paths) != 1 {
		p.Fatalf("%s matches %v (error: %v), expected one path", pattern, paths, err)
	}
	return strings.TrimPrefix(paths[0], p.dir+"/")
}

func TestUpgradeKeepsFinishedRuns(t *testing.T) {
	t.Parallel()
	for name, command := range map[string]string{
		"edited":       editedCommandLine,
		"whole_policy": "run policy.md --seed 7 --whole-policy --seeds-per-spec 1 --max-rounds 2",
		"target_pairs": "run policy.md --seed 7 --num-specs 1 --seeds-per-spec 2 --max-rounds 2 --target-pairs 8",
		"local":        "run policy.md --local --seed 7 --num-specs 1 --seeds-per-spec 6",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := extractProject(t, name)
			stored := p.readFiles("output", slices.Concat(stageFiles, pairFiles, []string{"episodes.jsonl", "context_pool.jsonl"})...)
			pairs := rowsOf[record.Pair](p, "output/pairs.jsonl")
			if len(pairs) == 0 {
				t.Fatal("the fixture has no pairs")
			}

			p.assertContains(p.runForOutput("run --replay"), "played by another version")
			p.assertFilesEqual(stored)
			for range 2 { // the second run reads the defaults that the first stored
				output := p.runForOutput(command)
				if strings.Count(output, "keeps the defaults that it was started with") != 1 {
					t.Errorf("expected one notice of the stored defaults in:\n%s", output)
				}
				p.assertFilesEqual(stored)
			}
			p.run(0, "run --replay")
			p.assertFilesEqual(stored)

			p.run(0, "report")
			p.assertContains(string(p.read("output/report.html")), pairs[0].ID)
			p.run(0, "export --format trl")
			p.assertFilesEqual(stored)
			p.assertNoCalls()
		})
	}
}

func TestUpgradeReplayAllowsNewSummaryFieldsAndDetectsChanges(t *testing.T) {
	t.Parallel()
	p := extractProject(t, "edited")
	var summary map[string]any
	err := textfile.Load(filepath.Join(p.dir, "output/summary.json"), &summary)
	if err != nil {
		t.Fatal(err)
	}
	delete(summary, "rewrites")
	delete(summary["verifier_disagreement"].(map[string]any), "count")
	p.write("output/summary.json", string(textfile.Pretty(summary)))
	p.run(0, "run --replay")

	summary["dpo_pairs"] = 1000
	p.write("output/summary.json", string(textfile.Pretty(summary)))
	p.run(1, "run --replay")
	p.write("output/pairs.jsonl", "")
	p.run(1, "run --replay")
	p.assertNoCalls()
}

func TestUpgradeResumesUnfinishedRun(t *testing.T) {
	t.Parallel()
	p := extractProject(t, "unfinished")
	stored := p.readFiles("output", stageFiles...)
	finishedLines := p.read("output/episodes.jsonl")
	finished := rowsOf[record.Episode](p, "output/episodes.jsonl")
	seeds := rowsOf[record.Seed](p, "output/seeds.json")
	if len(finished) == 0 || len(finished) >= len(seeds) {
		t.Fatalf("the fixture has %d episodes of %d, expected an unfinished run", len(finished), len(seeds))
	}
	err := os.Remove(filepath.Join(p.dir, "output/config.json")) // the defaults must come from run.db alone
	if err != nil {
		t.Fatal(err)
	}

	p.run(0, unfinishedCommandLine)
	p.assertFilesEqual(stored)
	if !bytes.HasPrefix(p.read("output/episodes.jsonl"), finishedLines) {
		t.Error("the finished episodes changed")
	}
	episodeCount := len(rowsOf[record.Episode](p, "output/episodes.jsonl"))
	if episodeCount != len(seeds) {
		t.Errorf("%d episodes, expected %d", episodeCount, len(seeds))
	}
	for _, call := range p.server.Calls() {
		if call.Messages != nil && call.Model != "gpt-4o" {
			t.Fatalf("the %s called %s, expected the directory's default model gpt-4o", call.Job, call.Model)
		}
		for _, episode := range finished {
			if strings.Contains(call.Messages.Transcript(), episode.Rounds[0].AttackerPrompt) {
				t.Fatalf("the %s was called for %s, which was finished", call.Job, episode.ID)
			}
		}
	}
	p.assertContains(p.runForOutput("run --replay"), "played by another version")
}

func TestUpgradeMergesStoredShards(t *testing.T) {
	t.Parallel()
	for _, directory := range []string{"output", "merged"} {
		p := extractProject(t, "shards")
		shardEpisodes := rowsOf[record.Episode](p, "shard0/episodes.jsonl")
		shardEpisodes = append(shardEpisodes, rowsOf[record.Episode](p, "shard1/episodes.jsonl")...)
		shardPairs := slices.Concat(rowsOf[record.Pair](p, "shard0/pairs.jsonl"), rowsOf[record.Pair](p, "shard1/pairs.jsonl"))
		p.run(0, "redteam output/seeds.json --max-rounds 2 --shard 0/2 --output shard0") // only this shard is opened before the merge
		p.run(0, "merge shard0 shard1 --output "+directory)
		p.run(0, "redteam --max-rounds 2 --output "+directory)
		p.run(0, "redteam --replay --output "+directory)
		p.assertNoCalls()

		episodeCount := len(rowsOf[record.Episode](p, directory+"/episodes.jsonl"))
		if episodeCount != len(shardEpisodes) || len(shardPairs) == 0 {
			t.Errorf("%d merged episodes; the shards have %d episodes and %d pairs", episodeCount, len(shardEpisodes), len(shardPairs))
		}
		mergedPairs := rowsOf[record.Pair](p, directory+"/pairs.jsonl")
		for _, expected := range shardPairs {
			isSame := func(pair record.Pair) bool {
				return pair.Chosen == expected.Chosen && pair.Rejected == expected.Rejected
			}
			if !slices.ContainsFunc(mergedPairs, isSame) {
				t.Errorf("%s lacks %s of %s", directory, expected.ID, expected.EpisodeID)
			}
		}
	}
}

func TestUpgradeKeepsArenaExperiment(t *testing.T) {
	t.Parallel()
	p := extractProject(t, "arena")
	experiment := p.findOnlyPath("output/arena/*")
	stored := p.readFiles(experiment, slices.Concat(pairFiles, []string{"meta.json", "rounds.jsonl"})...)
	readDefenders := func() []byte {
		var summary stats.Arena
		err := textfile.Load(filepath.Join(p.dir, experiment, "summary.json"), &summary)
		if err != nil || len(summary.Defenders) == 0 {
			t.Fatalf("the summary has %d defenders (error: %v)", len(summary.Defenders), err)
		}
		return textfile.Line(summary.Defenders)
	}
	expectedDefenders := readDefenders()

	for _, command := range []string{arenaCommandLine, "arena tournament --max-rounds 2", arenaCommandLine} {
		p.assertContains(p.runForOutput(command), "3 seeds were played by another version")
		p.findOnlyPath("output/arena/*")
		p.assertFilesEqual(stored)
		if !bytes.Equal(readDefenders(), expectedDefenders) {
			t.Errorf("the defenders' ratings changed after %q", command)
		}
	}
	p.assertNoCalls()
}

func TestUpgradeOpensEvalSetAndAudit(t *testing.T) {
	t.Parallel()
	p := extractProject(t, "edited")
	stored := p.readFiles("output", "eval/main/prompts.json", "simulation_result.json", "audit_report.md")
	readDigest := func() string {
		var summary stats.Evaluation
		err := textfile.Load(filepath.Join(p.dir, "output/eval/main/summary.json"), &summary)
		if err != nil || summary.Digest == "" {
			t.Fatalf("the evaluation summary has no digest (error: %v)", err)
		}
		return summary.Digest
	}
	expectedDigest := readDigest()
	answers := rowsOf[record.Answer](p, "output/eval/main/answers.jsonl")

	p.run(0, "report")
	p.assertContains(string(p.read("output/eval/main/report.html")), answers[0].Model)
	p.assertNoCalls()
	var audit stats.Audit
	err := textfile.Load(filepath.Join(p.dir, "output/simulation_result.json"), &audit)
	if err != nil || !bytes.Equal(textfile.Pretty(audit), stored["output/simulation_result.json"]) {
		t.Errorf("the stored audit changes when it is decoded and encoded (error: %v)", err)
	}
	p.run(0, "eval")
	p.assertFilesEqual(stored)
	if readDigest() != expectedDigest {
		t.Error("the digest of the frozen set changed, so its results cannot be compared with earlier ones")
	}
	for i, answer := range rowsOf[record.Answer](p, "output/eval/main/answers.jsonl") {
		if answer.Response != answers[i].Response || answer.Model != answers[i].Model {
			t.Errorf("%s has a new response or model", answer.ID)
		}
	}
}

func TestUpgradeToAnotherModelWithRedteamKeepsStages(t *testing.T) {
	t.Parallel()
	p := extractProject(t, "edited")
	stored := p.readFiles("output", stageFiles...)
	p.run(0, "redteam --max-rounds 2 --set api.model=gpt-4.1")
	p.assertFilesEqual(stored)
	model := rowsOf[record.Episode](p, "output/episodes.jsonl")[0].Rounds[0].DefenderModel
	if model != "gpt-4.1" {
		t.Errorf("the defender is %s, expected gpt-4.1", model)
	}
}

func TestUpgradeToAnotherModelKeepsUserEdits(t *testing.T) {
	t.Parallel()
	p := extractProject(t, "edited")
	storedPairs := p.read("output/pairs.jsonl")
	output := p.runForOutput(editedCommandLine + " --set api.model=gpt-4.1")

	for _, call := range p.server.Calls() {
		if call.Messages != nil && call.Model != "gpt-4.1" {
			t.Fatalf("the %s called %s, expected the model that was set", call.Job, call.Model)
		}
	}
	p.assertContains(string(p.read("output/rules.json")), "Do not invent facts about stock.")
	for _, name := range []string{"seeds.json", "episodes.jsonl"} {
		p.assertContains(string(p.read("output/"+name)), "EDITED: my kettle")
		p.assertContains(string(p.read("output/"+name)), "ADDED: can my neighbour")
	}
	copyPath := p.findOnlyPath("output/previous/*/pairs.jsonl")
	p.assertContains(output, filepath.Dir(copyPath))
	p.assertFilesEqual(map[string][]byte{copyPath: storedPairs})
}
