// Package configs holds the built-in settings. Each file has the form of a user's config.json.
package configs

import _ "embed" // the files below

var (
	// Defaults is the lowest layer of every configuration.
	//go:embed defaults.json
	Defaults string
	// Local is laid over Defaults in local mode.
	//go:embed local.json
	Local string

	// Format2Defaults is Defaults at commit 957d704, plus the value of redteam.judge that selects that release's judge.
	// Output directories of formats 1 and 2 depend on it, so its values must never change.
	//go:embed format2_defaults.json
	Format2Defaults string
	// Format2Local is Local at commit 957d704. Its values must never change either.
	//go:embed format2_local.json
	Format2Local string
)
