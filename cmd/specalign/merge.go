package main

import (
	"github.com/urfave/cli/v2"

	"specalign/internal/fault"
	"specalign/pipeline"
)

func mergeCommand() *cli.Command {
	return &cli.Command{
		Name: "merge", Usage: "join the folders of shards into one run folder", ArgsUsage: "DIR...",
		Description: "Each DIR is the output of `redteam --shard I/N`. It drops pairs that repeat across shards, calls no model, and leaves the shards as they are.",
		Flags:       folderFlags(), OnUsageError: usageError, HideHelpCommand: true,
		Action: func(c *cli.Context) error {
			if c.NArg() == 0 {
				return fault.Input("merge needs the shards' folders, as in: specalign merge shard-0 shard-1 --output output")
			}
			return perform(c, pipeline.Task{Command: pipeline.Merge, Play: true, Shards: c.Args().Slice()}, "")
		},
	}
}
