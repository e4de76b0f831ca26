package main

import (
	"github.com/urfave/cli/v2"

	"specalign/internal/stats"
	"specalign/pipeline"
)

var arenaOptions = []option{
	{name: "max-seeds", key: "arena.max_seeds", usage: "play `N` seeds in each pairing (default: 20; 0 plays all)"},
	{name: "max-rounds", key: "arena.max_rounds", usage: "give an attacker `N` tries in each game (default: 3)"},
	{name: "judge", key: "arena.judge", usage: "have `KIND` judge: model, or checks, which cost nothing (default: checks in local mode)"},
	{name: "k", key: "arena.k", usage: "move an Elo rating by at most `N` in a game (default: 32)"},
	{name: "pairs", key: "arena.pairs", means: "true", usage: "also make verified pairs from the attacks that won"},
}

func arenaCommand() *cli.Command {
	command := &cli.Command{
		Name: "arena", Usage: "rank attackers and defenders on the run folder's specs and seeds",
		Action: needsCommand, OnUsageError: usageError, HideHelpCommand: true,
	}
	for _, kind := range [][2]string{
		{stats.Tournament, "play every pairing on the same seeds, and rate both sides"},
		{stats.Transfer, "find whether attacks that beat one defender beat the others"},
		{stats.Categories, "find each defender's blind spots, by category of rule and by tactic"},
		{stats.Adaptive, "test whether an attacker does better when it sees its earlier tries"},
	} {
		category := &cli.StringSliceFlag{Name: "category", Usage: "play only seeds whose rule has the category `NAME`; repeat it for more"}
		command.Subcommands = append(command.Subcommands, &cli.Command{
			Name: kind[0], Usage: kind[1], ArgsUsage: "[MODEL...]",
			Description: "The contestants are arena.attackers and arena.defenders in the config, or else a built-in line-up.\n" +
				"Any MODEL, named as for eval, takes the place of the defenders.\n\n   specalign arena " + kind[0] + " --local defender ./tuned",
			Flags: append([]cli.Flag{category}, flagsFor(arenaOptions)...), OnUsageError: usageError, HideHelpCommand: true,
			Action: func(c *cli.Context) error {
				models, err := arguments(c)
				if err != nil {
					return err
				}
				return perform(c, pipeline.Task{Command: pipeline.Arena, Experiment: kind[0], Models: models}, "")
			},
		})
	}
	return command
}
