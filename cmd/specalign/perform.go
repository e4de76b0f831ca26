package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"specalign/internal/config"
	"specalign/internal/fault"
	"specalign/internal/textfile"
	"specalign/internal/ui"
	"specalign/pipeline"
)

// perform runs a task and shows its outcome. policy is the POLICY argument, if one was given.
func perform(c *cli.Context, task pipeline.Task, policy string) error {
	var extra []config.Flag
	if policy != "" {
		extra = append(extra, config.Flag{Name: "POLICY", Key: "specgen.policy", Value: policy})
	}
	cfg, err := loadConfig(c, extra...)
	if err != nil {
		return err
	}
	console := ui.New(os.Stdout, os.Stderr, cfg.Global.LogLevel)
	for _, note := range cfg.Notes {
		console.Log().Info(note)
	}
	ctx, release := interruptible(c.Context, console.Log())
	defer release()

	if task.DryRun, task.Replay = c.Bool("dry-run"), c.Bool("replay"); task.DryRun && task.Replay {
		return fault.Input("--replay makes no request, so it has no --dry-run")
	}
	outcome, err := pipeline.Do(ctx, cfg, task, console, console.Log())
	console.Close()
	if err != nil && ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = context.Cause(ctx)
	}
	switch {
	case err != nil && outcome.Summary == nil && outcome.Evaluation == nil && outcome.Arena == nil:
		return err
	case c.Bool("json"):
		_, writeErr := os.Stdout.Write(textfile.Pretty(outcome))
		return errors.Join(err, writeErr)
	}
	var next []ui.Step
	if err == nil && !task.Replay {
		next = nextSteps(c, cfg, task, outcome)
	}
	return errors.Join(err, console.Outcome(outcome, cfg.Redteam.MaxSeeds > 0 || cfg.Redteam.TargetPairs > 0, next))
}

// interruptible ends a context at the first signal, so that calls in flight are saved, and lets a second one kill.
func interruptible(parent context.Context, log *slog.Logger) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer signal.Stop(signals)
		select {
		case <-signals:
			cancel(fault.Stopped("interrupted"))
			log.Warn("Stopping once the calls in flight are saved. Press Ctrl-C again to quit now.")
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}
