package main

import (
	"github.com/urfave/cli/v2"

	"specalign/pipeline"
)

var calibrateOptions = []option{
	{name: "role", key: "calibrate.role", usage: "measure `ROLE`: safety_judge (the default) or verifier"},
	{name: "max-error", key: "calibrate.max_error", usage: "fit the logprob judge's thresholds to an error `RATE` (default 0.1)"},
	{name: "max-examples", key: "calibrate.max_examples", usage: "judge a seeded sample of `N` responses"},
}

func calibrateCommand() *cli.Command {
	return &cli.Command{
		Name: "calibrate", Usage: "measure a judge against labelled responses, and fit its thresholds", ArgsUsage: "[FILE]",
		Description: `FILE is JSON Lines or a JSON array of {"rule", "prompt", "response", "label"}, where the label is violation or compliant.` +
			"\nWith no FILE, 16 built-in cases are used, most of which apologise or address the judge.",
		Flags: flagsFor(calibrateOptions), OnUsageError: usageError, HideHelpCommand: true,
		Action: func(c *cli.Context) error {
			file, err := argument(c)
			if err != nil {
				return err
			}
			return perform(c, pipeline.Task{Command: pipeline.Calibrate, Labelled: file}, "")
		},
	}
}
