package main

import (
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"specalign/internal/export"
	"specalign/internal/fault"
	"specalign/internal/record"
	"specalign/internal/textfile"
	"specalign/internal/ui"
	"specalign/pipeline"
)

func exportCommand() *cli.Command {
	flags := []cli.Flag{
		&cli.StringFlag{Name: "format", Usage: "the trainer's `FORMAT`: " + strings.Join(export.Formats(), ", ")},
		&cli.BoolFlag{Name: "no-system", Usage: "leave out the system prompt, but for the facts on record about the user", DisableDefaultText: true},
		&cli.BoolFlag{Name: "fold-system", Usage: "join the system prompt to the first user turn", DisableDefaultText: true},
		&cli.StringSliceFlag{Name: "rule", Usage: "keep pairs about the rule with this `ID`; repeat it, or use commas"},
		&cli.StringFlag{Name: "kind", Usage: "keep pairs of one `KIND`: violation or over_refusal"},
		&cli.StringFlag{Name: "min-severity", Usage: "leave out violations below `LEVEL`: " + strings.Join(record.Severities(), ", ")},
		&cli.StringFlag{Name: "min-score", Usage: "leave out pairs whose chosen answer scored below `N` (0 to 1), or has no score"},
		&cli.BoolFlag{Name: "accepted-only", Usage: "keep only pairs that were accepted in review; rejected ones are always left out", DisableDefaultText: true},
		&cli.BoolFlag{Name: "dry-run", Usage: "show the counts and lengths, and write nothing", DisableDefaultText: true},
	}
	return &cli.Command{
		Name: "export", Usage: "write the pairs in a trainer's format, with a dataset card",
		Description: "Reads pairs.jsonl in the run folder, and writes FORMAT/train.jsonl and FORMAT/test.jsonl beside it. It calls no model.",
		Flags:       append(flags, folderFlags()...), OnUsageError: usageError, HideHelpCommand: true, Action: exportPairs,
	}
}

func exportPairs(c *cli.Context) (err error) {
	if c.NArg() > 0 {
		return fault.Input("export takes no argument; give the format with --format, and the run folder with --output")
	}
	options := export.Options{NoSystem: c.Bool("no-system"), FoldSystem: c.Bool("fold-system"), AcceptedOnly: c.Bool("accepted-only")}
	if options.Format, err = export.FormatNamed(c.String("format")); err != nil {
		return err
	}
	typed := func(flag string) (string, bool) { return c.String(flag), c.IsSet(flag) }
	if options.Filter, err = export.ParseFilter(c.StringSlice("rule"), typed); err != nil {
		return err
	}
	cfg, err := loadConfig(c)
	if err != nil {
		return err
	}
	console := ui.New(os.Stdout, os.Stderr, cfg.Global.LogLevel)
	report, err := pipeline.Export(cfg.Output.BaseDir, options, c.Bool("dry-run"), console.Log())
	if err != nil {
		return err
	}
	if c.Bool("json") {
		_, err = os.Stdout.Write(textfile.Pretty(report))
		return err
	}
	return console.Export(report)
}
