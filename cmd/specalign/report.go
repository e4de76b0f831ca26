package main

import (
	"cmp"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"specalign/internal/textfile"
	"specalign/internal/ui"
	"specalign/pipeline"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name: "report", Usage: "write report.html again from the result files", ArgsUsage: "[DIR]",
		Description: "DIR is the run folder, as with --output. Its evaluations and experiments each get their own page too. It calls no model.",
		Flags:       folderFlags(), OnUsageError: usageError, HideHelpCommand: true,
		Action: func(c *cli.Context) error {
			dir, err := argument(c)
			if err != nil {
				return err
			}
			cfg, err := loadConfig(c)
			if err != nil {
				return err
			}
			console := ui.New(os.Stdout, os.Stderr, cfg.Global.LogLevel)
			paths, err := pipeline.Report(cmp.Or(dir, cfg.Output.BaseDir), console.Log())
			if err != nil {
				return err
			} else if c.Bool("json") {
				_, err = os.Stdout.Write(textfile.Pretty(map[string][]string{"reports": paths}))
				return err
			}
			return console.Done(strings.Join(paths, "\n"), nil)
		},
	}
}
