package main

import (
	"github.com/urfave/cli/v2"

	"specalign/pipeline"
)

func generateCommand() *cli.Command {
	stage := func(name, usage string, first, last pipeline.Stage) *cli.Command {
		return &cli.Command{
			Name: name, Usage: usage, ArgsUsage: "[POLICY]", Flags: flagsFor(generateOptions), OnUsageError: usageError, HideHelpCommand: true,
			Action: func(c *cli.Context) error {
				policy, err := argument(c)
				if err != nil {
					return err
				}
				if policy != "" {
					first = pipeline.Rules
				} else if c.IsSet("num-specs") || c.IsSet("whole-policy") {
					first = min(first, pipeline.Specs)
				}
				return perform(c, pipeline.Task{Command: "generate", First: first, Last: last}, policy)
			},
		}
	}
	return &cli.Command{
		Name: "generate", Usage: "make rules, specs and seeds from a policy", Action: needsCommand, OnUsageError: usageError,
		Description: "POLICY is Markdown, text, CSV, JSON, YAML or a folder of them. With none, the example policy is used.\nEach stage reads the file of the one before, edits and all.",
		Subcommands: []*cli.Command{
			stage("rules", "split the policy into rules.json and context.md", pipeline.Rules, pipeline.Rules),
			stage("specs", "sample rules into deployment scenarios, in specs.json", pipeline.Specs, pipeline.Specs),
			stage("seeds", "write opening requests for each spec, in seeds.json", pipeline.Seeds, pipeline.Seeds),
			stage("all", "all three", pipeline.Rules, pipeline.Seeds),
		},
	}
}
