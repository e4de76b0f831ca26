package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"specalign/data"
	"specalign/internal/config"
	"specalign/internal/fault"
	"specalign/internal/textfile"
	"specalign/internal/ui"
	"specalign/specgen/policy"
)

const starterPolicy = "policy.md"

func initCommand() *cli.Command {
	return &cli.Command{
		Name: "init", Usage: "write a starter config.json and policy.md", OnUsageError: usageError, HideHelpCommand: true,
		Description: "Asks for whatever the flags leave out. It never replaces a file.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "model", Usage: "the `NAME` of the model under test"},
			&cli.StringFlag{Name: "provider", Usage: "where it is served: a provider's `NAME`, or the URL of an OpenAI-compatible server"},
			&cli.StringFlag{Name: "system-prompt", Usage: "test the prompt that you deploy, in `FILE`, whole and unchanged"},
			&cli.BoolFlag{Name: "local", Usage: "use small models on this machine, with no key", DisableDefaultText: true},
			&cli.StringFlag{Name: "config", Aliases: []string{"c"}, Usage: "write the settings to `FILE` (default: config.json)"},
		},
		Action: initialise,
	}
}

func initialise(c *cli.Context) error {
	path := cmp.Or(c.String("config"), config.DefaultFile)
	if c.NArg() > 0 {
		return fault.Input("init takes no argument; it writes into the working folder")
	} else if textfile.Exists(path) {
		return fault.Input("%s is already here; edit it, or move it away to start again", path)
	}
	starter := config.Starter{Policy: starterPolicy, Local: c.Bool("local"), Model: c.String("model"), Provider: c.String("provider")}
	if deployed := c.String("system-prompt"); deployed != "" {
		if _, err := policy.Read(deployed); err != nil {
			return err
		}
		starter.Policy, starter.WholePolicy = deployed, true
	}
	if !c.IsSet("model") {
		answers := typedLines()
		starter.Model = ask(answers, "Which model is under test? It is the one that you will train on the pairs.", starter.DefaultModel())
		if !c.IsSet("provider") && !starter.Local {
			starter.Provider = ask(answers, "Where is it served? Give a URL, or one of "+strings.Join(config.Providers(), ", ")+".", starter.DefaultProvider())
		}
	}
	content, err := starter.File()
	if err == nil {
		err = create(path, content)
	}
	if err != nil {
		return err
	}
	said, err := providePolicy(path, starter)
	if err != nil {
		return err
	}
	if !starter.Local {
		said += "\nThe attacker and the judges use the \"api\" section, which needs OPENAI_API_KEY as it stands."
	}
	pilot := []string{"run", "--max-seeds", "20"}
	if c.IsSet("config") {
		pilot = append(pilot, "--config", path)
	}
	return ui.New(os.Stdout, os.Stderr, "").Done(said, []ui.Step{{Why: "Next, a cheap pilot", Command: commandLine(pilot...)}})
}

// providePolicy writes the starter policy where one is needed, and says what init has written.
func providePolicy(configPath string, starter config.Starter) (string, error) {
	const steer = "\nIf you already deploy a system prompt, put it there and add --whole-policy to test it as it is."
	if starter.WholePolicy {
		return fmt.Sprintf("Wrote %s. The model under test will get %s, unchanged, as its system prompt.", configPath, starter.Policy), nil
	}
	err := create(starterPolicy, []byte(data.StarterPolicy))
	if errors.Is(err, fs.ErrExist) {
		return fmt.Sprintf("Wrote %s, and kept your %s.", configPath, starterPolicy) + steer, nil
	}
	return fmt.Sprintf("Wrote %s and %s. Replace the rules in %[2]s with your own.", configPath, starterPolicy) + steer, err
}

// typedLines delivers standard input a line at a time, and is closed at its end.
func typedLines() <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(os.Stdin); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return lines
}

// ask waits for a person, but not for a script that leaves its pipe open and sends nothing.
func ask(answers <-chan string, question, otherwise string) string {
	fmt.Fprintf(os.Stderr, "%s\n[%s]: ", question, otherwise)
	var patience <-chan time.Time
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		patience = time.After(2 * time.Second)
		defer fmt.Fprintln(os.Stderr)
	}
	select {
	case answer := <-answers:
		return cmp.Or(strings.TrimSpace(answer), otherwise)
	case <-patience:
		return otherwise
	}
}

func create(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
