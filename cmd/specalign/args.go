package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"specalign/internal/config"
	"specalign/internal/fault"
)

// flagsFirst puts the arguments in the one order that the library reads: commands, flags, the rest.
// Left alone, it would take a flag after an argument for another argument.
func flagsFirst(commands []*cli.Command, args []string) ([]string, error) {
	takesValue := map[string]bool{}
	collectFlags(commands, takesValue)
	path, flags, rest := slices.Clone(args[:1]), []string{}, []string{}
	for i := 1; i < len(args); i++ {
		arg := args[i]
		named := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(arg) })
		switch {
		case arg == "--":
			rest, i = append(rest, args[i+1:]...), len(args)
		case len(arg) > 1 && arg[0] == '-':
			if flags = append(flags, arg); takesValue[strings.TrimLeft(arg, "-")] {
				if i++; i == len(args) || strings.HasPrefix(args[i], "--") {
					return nil, fault.Input("%s needs a value", arg)
				}
				flags = append(flags, args[i])
			}
		case named >= 0 && len(rest) == 0:
			path, commands = append(path, arg), commands[named].Subcommands
		case len(commands) > 0 && len(rest) == 0 && arg == "help":
			flags = append(flags, "--help")
		case len(commands) > 0:
			return nil, unknownCommand(arg, commands)
		default:
			rest = append(rest, arg)
		}
	}
	if len(rest) > 0 {
		flags = append(flags, "--")
	}
	return slices.Concat(path, flags, rest), nil
}

func collectFlags(commands []*cli.Command, takesValue map[string]bool) {
	for _, c := range commands {
		for _, f := range c.Flags {
			for _, name := range f.Names() {
				takesValue[name] = f.(cli.DocGenerationFlag).TakesValue()
			}
		}
		collectFlags(c.Subcommands, takesValue)
	}
}

func commandNames(commands []*cli.Command) (names []string) {
	for _, c := range commands {
		if c.Name != "help" {
			names = append(names, c.Name)
		}
	}
	return names
}

func unknownCommand(typed string, commands []*cli.Command) error {
	names := commandNames(commands)
	return fault.Input("unknown command %q; did you mean %q? The commands here are %s", typed, fault.Nearest(typed, names), strings.Join(names, ", "))
}

// needsCommand is the action of a command that only groups others.
func needsCommand(c *cli.Context) error {
	if c.Command.Name == c.App.Name {
		return cli.ShowAppHelp(c)
	}
	return fault.Input("%s needs one of %s", c.Command.Name, strings.Join(commandNames(c.Command.Subcommands), ", "))
}

// settingFor holds flags that other tools have, and whose nearest here would mislead.
var settingFor = map[string]string{
	"model":    "roles.defender.model=NAME for the model under test, or --set api.model=NAME for every role",
	"provider": "api.provider=NAME",
	"base-url": "providers.openai.base_url=URL",
}

func usageError(c *cli.Context, err error, _ bool) error {
	typed, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	switch {
	case !unknown:
		return fault.Input("%w", err)
	case len(c.Command.Subcommands) > 0 && len(commandNames(c.Command.Subcommands)) > 0:
		return fault.Input("%s needs a command before it takes --%s: %s", c.Command.Name, typed, strings.Join(commandNames(c.Command.Subcommands), ", "))
	case config.NamesSecret(typed):
		return fault.Input("there is no flag --%s; %s", typed, config.KeyAdvice)
	case settingFor[typed] != "":
		return fault.Input("there is no flag --%s; use --set %s", typed, settingFor[typed])
	}
	var names []string
	for _, f := range c.Command.Flags {
		names = append(names, f.Names()[0])
	}
	return fault.Input("%s has no flag --%s; the nearest is --%s", c.Command.HelpName, typed, fault.Nearest(typed, names))
}

// argument returns the command's one optional argument.
func argument(c *cli.Context) (string, error) {
	if c.NArg() > 1 {
		return "", fault.Input("%s takes one argument, but got %d: %s", c.Command.HelpName, c.NArg(), strings.Join(c.Args().Slice(), " "))
	}
	_, err := arguments(c)
	return c.Args().First(), err
}

// arguments refuses an empty one, which is usually a variable that was never set.
func arguments(c *cli.Context) ([]string, error) {
	if slices.Contains(c.Args().Slice(), "") {
		return nil, fault.Input("%s was given an empty argument", c.Command.HelpName)
	}
	return c.Args().Slice(), nil
}
