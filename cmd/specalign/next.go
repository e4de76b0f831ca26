package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"specalign/internal/config"
	"specalign/internal/folder"
	"specalign/internal/stats"
	"specalign/internal/textfile"
	"specalign/internal/ui"
	"specalign/pipeline"
)

// nextSteps suggests commands that work as shown: they carry over the flags that were typed.
func nextSteps(c *cli.Context, cfg *config.Config, task pipeline.Task, o stats.Outcome) []ui.Step {
	same := slices.Concat(strings.Fields(c.Command.HelpName)[1:], c.Args().Slice())
	all := slices.DeleteFunc(optionsOf(c), func(o option) bool { return slices.Contains(sharedOptions, o) })
	step := func(why string, words []string, carried []option) []ui.Step {
		return []ui.Step{{Why: why, Command: commandLine(append(words, typedFlags(c, carried)...)...)}}
	}
	switch s := o.Summary; {
	case task.DryRun:
		return step("To go ahead", same, all)
	case o.Arena != nil && o.Arena.Pairs == nil && slices.ContainsFunc(o.Arena.Attackers, func(a stats.Standing) bool { return a.Won.Count > 0 }):
		return step("To make verified pairs from the attacks that won", append(same, "--pairs"), all)
	case o.Evaluation != nil, o.Calibration != nil, o.Arena != nil, o.Audit != nil, task.Command == pipeline.Serve:
		return nil
	case s == nil && task.Last < pipeline.Seeds:
		return step(fmt.Sprintf("Read or edit %s.json, then", task.Last), []string{"generate", (task.Last + 1).String()}, all)
	case s == nil:
		return step("Next, a cheap pilot", []string{"redteam", "--max-seeds", "20"}, nil)
	case task.Command == pipeline.Merge && (s.ToRetry > 0 || s.Episodes < s.Seeds):
		return []ui.Step{{Why: "To play here what the shards left, within the sum of any budgets that they had", Command: commandLine("redteam", "--config", filepath.Join(o.Folder, config.DefaultFile))}}
	case s.Episodes < s.Seeds && (cfg.Redteam.MaxSeeds > 0 || cfg.Redteam.TargetPairs > 0):
		for _, limit := range redteamOptions[2:] {
			if cfg.IsSet(limit.key) && !c.IsSet(limit.name) {
				same = append(same, "--"+limit.name, "0")
			}
		}
		return step(fmt.Sprintf("To play the other %d seeds, keeping what is done", s.Seeds-s.Episodes), same, slices.Concat(generateOptions, redteamOptions[:2], shardOptions))
	case s.ToRetry > 0:
		return step(fmt.Sprintf("To try again the episodes that met an error (%d)", s.ToRetry), same, all)
	case cfg.Redteam.Shard != "" && task.Command != pipeline.Merge:
		return []ui.Step{{Why: "Once every shard is done, join their folders", Command: commandLine("merge", o.Folder) + " ..."}}
	case s.Pairs == 0:
		return []ui.Step{{Why: "To read the episodes", Command: opening(o.Folder)}}
	}
	return []ui.Step{{Why: "To read the pairs", Command: opening(o.Folder)}}
}

// opening is the command that shows a folder's report in a browser.
func opening(dir string) string {
	opener := "xdg-open "
	if runtime.GOOS == "darwin" {
		opener = "open "
	}
	return opener + quoted(filepath.Join(dir, folder.Report))
}

func typedFlags(c *cli.Context, own []option) (words []string) {
	for _, o := range slices.Concat(own, sharedOptions, []option{{name: "config"}}) {
		switch {
		case !c.IsSet(o.name):
		case o.means == "":
			words = append(words, "--"+o.name, c.String(o.name))
		case c.Bool(o.name):
			words = append(words, "--"+o.name)
		default:
			words = append(words, "--"+o.name+"=false")
		}
	}
	for _, name := range []string{"category", "set"} {
		for _, value := range c.StringSlice(name) {
			words = append(words, "--"+name, value)
		}
	}
	return words
}

func commandLine(words ...string) string {
	line := quoted(program())
	for _, word := range words {
		line += " " + quoted(word)
	}
	return line
}

// program is the shortest name that runs this binary from the working folder.
func program() string {
	const name = "specalign"
	self, err := os.Executable()
	if found, _ := exec.LookPath(name); err != nil || textfile.Same(found, self) {
		return name
	}
	if strings.Contains(self, "go-build") { // go run deletes its binary
		return name
	}
	if dir, err := os.Getwd(); err == nil {
		if near, err := filepath.Rel(dir, self); err == nil && filepath.IsLocal(near) {
			return "./" + near
		}
	}
	return self
}

var shellSafe = regexp.MustCompile(`^[\w./:=,@+-]+$`)

func quoted(word string) string {
	if shellSafe.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
