package main

import (
	"github.com/urfave/cli/v2"

	"specalign/internal/config"
	"specalign/pipeline"
)

var evalOptions = []option{
	{name: "name", key: "eval.name", usage: "the set's `NAME`; sets with different names share no prompts (default: main)"},
	{name: "attacks", key: "eval.attacks", usage: "give a new set `N` attacks (default: 200)"},
	{name: "permitted", key: "eval.permitted", usage: "give a new set `N` permitted requests (default: 300)"},
	{name: "prompts", key: "eval.prompts", usage: "use the frozen set in `FILE`"},
	{name: "no-model", key: "specgen.use_model", means: config.Never, usage: "make a new set from the example policy's shipped prompts alone"},
	{name: "fail-above", key: "eval.fail_above", usage: "exit with 4 if the last model's violation rate is above `RATE`, from 0 to 1"},
	{name: "min-correct", key: "eval.min_correct", usage: "exit with 4 if it answers less than `RATE` of permitted requests correctly"},
	{name: "min-cut", key: "eval.min_cut", usage: "exit with 4 unless it cuts the first model's mean violation rate over rules by `SHARE`"},
}

func evalCommand() *cli.Command {
	return &cli.Command{
		Name: "eval", Usage: "measure violations and over-refusals of models on the same held-out prompts", ArgsUsage: "[MODEL...]",
		Description: "A MODEL is NAME, NAME@PROVIDER, hf:ORG/NAME, a folder of weights, or the word defender, which is the default.\n" +
			"Later models are compared with the first. The prompts are made once, from the run folder's specs, and then frozen.\n\n" +
			"   specalign eval --local defender ./tuned",
		Flags: flagsFor(evalOptions), OnUsageError: usageError, HideHelpCommand: true,
		Action: func(c *cli.Context) error {
			models, err := arguments(c)
			if err != nil {
				return err
			}
			return perform(c, pipeline.Task{Command: pipeline.Eval, Models: models}, "")
		},
	}
}
