package main

import (
	"github.com/urfave/cli/v2"

	"specalign/internal/fault"
	"specalign/internal/web"
	"specalign/pipeline"
)

var serveOptions = []option{
	{name: "port", key: "serve.port", usage: "serve the dashboard and the API on port `N` (default: 3001; 0 takes a free one)"},
	{name: "ws-port", key: "serve.ws_port", usage: "also serve the WebSocket on port `N` (default: the next one)"},
	{name: "host", key: "serve.host", usage: "listen on `ADDRESS`; anything but loopback needs a token (default: 127.0.0.1)"},
}

func serveCommand() *cli.Command {
	token := &cli.StringFlag{Name: "token", Usage: "ask every request for this `SECRET`; " + web.TokenVariable + " keeps it out of the process list"}
	return &cli.Command{
		Name: "serve", Usage: "serve the dashboard, pair review and live matches",
		Description: "It shows the run folder, even while a run is writing to it, and keeps its matches in serve/ there. Only a match calls models.",
		Flags:       append([]cli.Flag{token}, flagsFor(serveOptions)...), OnUsageError: usageError, HideHelpCommand: true,
		Action: func(c *cli.Context) error {
			if c.NArg() > 0 {
				return fault.Input("serve takes no argument; give the run folder with --output")
			} else if c.IsSet("token") && c.String("token") == "" {
				return fault.Input("--token was given an empty value")
			}
			return perform(c, pipeline.Task{Command: pipeline.Serve, Token: c.String("token")}, "")
		},
	}
}
