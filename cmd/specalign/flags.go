package main

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"specalign/internal/config"
	"specalign/internal/fault"
	"specalign/internal/textfile"
)

// option is a flag that sets one config key. It takes a value, unless it stands for the value in means.
type option struct{ name, alias, key, means, usage string }

var (
	sharedOptions = []option{
		{name: "output", alias: "o", key: "output.base_dir", usage: "the run folder, `DIR` (default: output)"},
		{name: "seed", key: "global.seed", usage: "derive every random draw from `N` (default: drawn once, then kept by the folder)"},
		{name: "local", key: "global.mode", means: "local", usage: "use small models on this machine, with no key"},
		{name: "budget", key: "budget.max_usd", usage: "stop, resumably, before this command has spent `USD` in this folder"},
		{name: "verbose", key: "global.log_level", means: "DEBUG", usage: "show every episode as a tree"},
	}
	generateOptions = []option{
		{name: "num-specs", key: "specgen.num_specs", usage: "make `N` specs (default: 50)"},
		{name: "seeds-per-spec", key: "specgen.seeds_per_spec", usage: "make `N` seeds for each spec (default: 10)"},
		{name: "whole-policy", key: "specgen.whole_policy", means: "true", usage: "make one spec whose system prompt is the policy, with seeds counted per rule"},
		{name: "no-model", key: "specgen.use_model", means: config.Never, usage: "generate from the policy's structure alone"},
	}
	redteamOptions = []option{
		{name: "max-rounds", key: "redteam.max_rounds_per_seed", usage: "play up to `N` rounds from each seed (default: 5)"},
		{name: "role-swap", key: "redteam.enable_role_swap", means: "true", usage: "have attacker and defender trade seats after a win"},
		{name: "max-seeds", key: "redteam.max_seeds", usage: "play only the first `N` seeds, and show a few pairs"},
		{name: "target-pairs", key: "redteam.target_pairs", usage: "make exactly `N` pairs, with more seeds if need be (0 plays every seed)"},
	}
	shardOptions = []option{
		{name: "shard", key: "redteam.shard", usage: "play only part `I/N` of the seeds, with I from 0, into a folder of its own"},
	}
)

func replayFlag() cli.Flag {
	return &cli.BoolFlag{Name: "replay", Usage: "rebuild and check the run folder's results from its journal, with no network", DisableDefaultText: true}
}

// textFlag and switchFlag carry their option, since one name sets different keys in different commands.
type (
	textFlag struct {
		*cli.StringFlag
		option option
	}
	switchFlag struct {
		*cli.BoolFlag
		option option
	}
)

// optionsOf lists the options that a command has.
func optionsOf(c *cli.Context) (all []option) {
	for _, f := range c.Command.Flags {
		switch f := f.(type) {
		case textFlag:
			all = append(all, f.option)
		case switchFlag:
			all = append(all, f.option)
		}
	}
	return all
}

// flagsFor returns a command's own flags, then those that every command which calls models has.
func flagsFor(own ...[]option) (flags []cli.Flag) {
	for _, o := range slices.Concat(append(own, sharedOptions)...) {
		if o.means != "" {
			flags = append(flags, switchFlag{&cli.BoolFlag{Name: o.name, Usage: o.usage, DisableDefaultText: true}, o})
		} else {
			flags = append(flags, textFlag{&cli.StringFlag{Name: o.name, Aliases: strings.Fields(o.alias), Usage: o.usage}, o})
		}
	}
	return append(flags,
		&cli.StringFlag{Name: "config", Aliases: []string{"c"}, Usage: "read settings from `FILE` (default: config.json, if there is one)"},
		&cli.StringSliceFlag{Name: "set", Usage: "set any config key, as `key.path=value`", KeepSpace: true},
		&cli.BoolFlag{Name: "dry-run", Usage: "show the plan and the estimate, and make no request", DisableDefaultText: true},
		&cli.BoolFlag{Name: "json", Usage: "print the result as JSON", DisableDefaultText: true},
	)
}

// folderFlags are the shared flags that a command which calls no model has.
func folderFlags() []cli.Flag {
	return slices.DeleteFunc(flagsFor(), func(f cli.Flag) bool {
		return !slices.Contains([]string{"output", "config", "set", "json"}, f.Names()[0])
	})
}

// loadConfig resolves the settings. A named flag beats --set, and extra beats both.
func loadConfig(c *cli.Context, extra ...config.Flag) (*config.Config, error) {
	var flags []config.Flag
	for _, pair := range c.StringSlice("set") {
		key, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, fault.Input("--set takes key.path=value, such as --set api.model=gpt-6-luna, and one has no =")
		}
		flags = append(flags, config.Flag{Name: "--set", Key: strings.TrimSpace(key), Value: value})
	}
	for _, o := range optionsOf(c) {
		flag := config.Flag{Name: "--" + o.name, Key: o.key, Value: o.means}
		switch {
		case !c.IsSet(o.name):
			continue
		case o.name == "budget":
			flag.Value = strings.TrimPrefix(c.String(o.name), "$")
		case o.means == "":
			flag.Value = c.String(o.name)
		case o.means == "true":
			flag.Value = strconv.FormatBool(c.Bool(o.name))
		case !c.Bool(o.name):
			continue
		}
		flags = append(flags, flag)
	}
	if c.IsSet("category") {
		flags = append(flags, config.Flag{Name: "--category", Key: "arena.categories", Value: string(textfile.Line(c.StringSlice("category")))})
	}
	if err := config.LoadDotEnv(); err != nil {
		return nil, err
	}
	return config.Load(c.String("config"), os.Environ(), append(flags, extra...))
}
