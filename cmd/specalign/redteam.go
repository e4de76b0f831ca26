package main

import (
	"github.com/urfave/cli/v2"

	"specalign/pipeline"
)

func redteamCommand() *cli.Command {
	return &cli.Command{
		Name: "redteam", Usage: "attack the model from each seed, and build pairs from its failures", ArgsUsage: "[SEEDS]",
		Description: "SEEDS is JSON, JSON Lines, CSV or one prompt a line, and defaults to seeds.json in the run folder.\nspecs.json is read from beside it, or from the run folder.",
		Flags:       append(flagsFor(redteamOptions, shardOptions), replayFlag()), OnUsageError: usageError, HideHelpCommand: true,
		Action: func(c *cli.Context) error {
			seeds, err := argument(c)
			if err != nil {
				return err
			}
			return perform(c, pipeline.Task{Command: "redteam", Play: true, SeedsPath: seeds}, "")
		},
	}
}
