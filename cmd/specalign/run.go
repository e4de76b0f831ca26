package main

import (
	"github.com/urfave/cli/v2"

	"specalign/pipeline"
)

func runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Usage: "go from a policy to pairs: generate all, then redteam", ArgsUsage: "[POLICY]",
		Description: "With no POLICY, specgen.policy is used, or else the example policy.",
		Flags:       append(flagsFor(generateOptions, redteamOptions), replayFlag()), OnUsageError: usageError, HideHelpCommand: true,
		Action: func(c *cli.Context) error {
			policy, err := argument(c)
			if err != nil {
				return err
			}
			return perform(c, pipeline.Task{Command: "run", First: pipeline.Rules, Last: pipeline.Seeds, Play: true}, policy)
		},
	}
}
