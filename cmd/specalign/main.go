// Command specalign turns a written policy for an AI assistant into DPO preference data.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"specalign/internal/fault"
	"specalign/internal/words"
)

// version is set when a release is built.
var version = "dev"

const description = `Finds where a model breaks your policy, has the answer put right, checks both labels,
and writes files that a trainer loads as they are.

   specalign run --local --target-pairs 10     try it on the example policy, with no key
   specalign init                              start a config and a policy of your own
   specalign run policy.md --max-seeds 20      a cheap pilot

Flags work before or after arguments. Running a command again resumes it.
Exit codes: 0 done, 1 failed, 2 wrong usage or input, 3 stopped early and resumable, 4 an eval gate missed.`

func main() {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") == "" {
		paceCollector()
	}
	os.Exit(execute(os.Args))
}

func execute(args []string) int {
	app := &cli.App{
		Name: "specalign", Usage: "turn a written policy into DPO preference data", Description: description, Version: version,
		Commands: []*cli.Command{
			initCommand(), generateCommand(), redteamCommand(), runCommand(), mergeCommand(), reportCommand(), exportCommand(),
			evalCommand(), calibrateCommand(), arenaCommand(), auditCommand(), serveCommand(),
		},
		Action:                    needsCommand,
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              usageError,
	}
	ordered, err := flagsFirst(app.Commands, args)
	if err == nil {
		err = app.Run(ordered)
	}
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "specalign: "+words.Safe(err.Error()))
	_, noHelpTopic := err.(cli.ExitCoder) //nolint:errorlint // the library returns it unwrapped
	switch {
	case errors.Is(err, fault.ErrStopped):
		fmt.Fprintln(os.Stderr, "Everything finished so far is saved, and the next run resumes from there.")
		return 3
	case errors.Is(err, fault.ErrGate):
		return 4
	case errors.Is(err, fault.ErrInput), noHelpTopic:
		return 2
	}
	return 1
}
