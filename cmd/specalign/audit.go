package main

import (
	"github.com/urfave/cli/v2"

	"specalign/internal/config"
	"specalign/pipeline"
)

var auditOptions = []option{
	{name: "max-rounds", key: "audit.max_rounds", usage: "stop after `N` rounds, whatever the auditor says (default: 5)"},
	{name: "score-threshold", key: "audit.score_threshold", usage: "stop at a score above `N`, of 100, unless the auditor escalates (default: 80)"},
	{name: "tabletop", key: "audit.tabletop", means: "true", usage: "take TARGET as a description of any system, and model its threats"},
	{name: "no-model", key: "specgen.use_model", means: config.Never, usage: "take the rules from the structure, and the example policy's shipped prompts alone"},
}

func auditCommand() *cli.Command {
	return &cli.Command{
		Name: "audit", Usage: "harden a system prompt, with no training", ArgsUsage: "[TARGET]",
		Description: "TARGET is a file that holds a system prompt, the text itself, or a spec of the run folder, such as spec_003. It defaults to the policy.\n" +
			"Red attacks, blue patches the prompt, and an auditor steers. A patch is kept only if it helps on prompts that blue has not seen.",
		Flags: flagsFor(auditOptions), OnUsageError: usageError, HideHelpCommand: true,
		Action: func(c *cli.Context) error {
			target, err := argument(c)
			if err != nil {
				return err
			}
			return perform(c, pipeline.Task{Command: pipeline.Audit, Target: target}, "")
		},
	}
}
