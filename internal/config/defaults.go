package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	json "github.com/goccy/go-json"

	"specalign/configs"
	"specalign/internal/textfile"
)

// Defaults is the built-in configuration of one release. An output directory stores the Defaults that it was started with.
type Defaults struct {
	// Base has the form of configs/defaults.json, and Local that of configs/local.json.
	Base  json.RawMessage `json:"base"`
	Local json.RawMessage `json:"local"`
}

// GetCurrentDefaults returns the Defaults of this build.
func GetCurrentDefaults() Defaults {
	return Defaults{Base: []byte(configs.Defaults), Local: []byte(configs.Local)}
}

// GetFormat2Defaults returns the Defaults of an output directory that has stored work and no stored Defaults.
func GetFormat2Defaults() Defaults {
	return Defaults{Base: []byte(configs.Format2Defaults), Local: []byte(configs.Format2Local)}
}

// GetDefaults returns the Defaults that supplied c's pinned settings.
func (c *Config) GetDefaults() Defaults { return c.sources.defaults }

// WithDefaults resolves the user's settings again, with the pinned settings taken from stored. c must come from Load.
func (c *Config) WithDefaults(stored Defaults) (*Config, error) {
	sources := c.sources
	sources.defaults = stored
	return sources.resolve()
}

// isPinned reports whether the setting at path is hashed into stored keys or selects the stored work that a command uses.
// A pinned setting that a later release adds has its zero value in an older directory, so zero must mean the older behaviour.
func isPinned(path []string) bool {
	switch path[0] {
	case "specgen", "redteam", "arena", "roles":
		return true
	case "api":
		return !slices.Contains([]string{"max_concurrent", "timeout", "max_retries", "patience"}, path[1])
	case "providers":
		return path[2] == "extra_body"
	default:
		return false
	}
}

// buildLayers returns this build's base and local presets, with their pinned settings replaced by those of d.
func (d Defaults) buildLayers() (base, local layer, err error) {
	storedBase, err := parse(textfile.File{Path: "the defaults stored in run.db", Text: string(d.Base)})
	if err != nil {
		return nil, nil, err
	}
	storedLocal, err := parse(textfile.File{Path: "the local defaults stored in run.db", Text: string(d.Local)})
	if err != nil {
		return nil, nil, err
	}
	storedEntries := listEntries(slices.Concat(storedBase, storedLocal))
	currentBase := builtin(configs.Defaults)
	base = replacePinned(currentBase, storedBase, storedEntries)
	local = replacePinned(builtin(configs.Local), storedLocal, storedEntries)

	// The directory's default model keeps its price after this build stops listing it.
	currentEntries := listEntries(currentBase)
	for _, s := range storedBase {
		if s.path[0] == "prices" && !currentEntries[getEntryName(s)] {
			base = append(base, s)
		}
	}
	return base, local, nil
}

// replacePinned keeps the current settings of a role or provider that is not in storedEntries, which no stored key depends on.
func replacePinned(current, stored layer, storedEntries map[string]bool) layer {
	var combined layer
	for _, s := range current {
		isNewEntry := (s.path[0] == "roles" || s.path[0] == "providers") && !storedEntries[getEntryName(s)]
		if isNewEntry || !isPinned(s.path) {
			combined = append(combined, s)
		}
	}
	for _, s := range stored {
		if isPinned(s.path) {
			combined = append(combined, s)
		}
	}
	return combined
}

// getEntryName returns the first two elements of s.path, such as "roles.writer".
func getEntryName(s setting) string { return s.path[0] + "." + s.path[1] }

func listEntries(l layer) map[string]bool {
	entries := map[string]bool{}
	for _, s := range l {
		entries[getEntryName(s)] = true
	}
	return entries
}

// DescribeDifferences returns "key=value (now currentValue)" for each pinned setting in which c differs from current, sorted by key.
func (c *Config) DescribeDifferences(current *Config) ([]string, error) {
	values, err := c.listPinnedValues()
	if err != nil {
		return nil, err
	}
	currentValues, err := current.listPinnedValues()
	if err != nil {
		return nil, err
	}
	allKeys := maps.Clone(values)
	maps.Copy(allKeys, currentValues)
	var differences []string
	for _, key := range slices.Sorted(maps.Keys(allKeys)) {
		if values[key] != currentValues[key] {
			description := fmt.Sprintf("%s=%s (now %s)", key, cmp.Or(values[key], "unset"), cmp.Or(currentValues[key], "unset"))
			differences = append(differences, description)
		}
	}
	return differences, nil
}

func (c *Config) listPinnedValues() (map[string]string, error) {
	settings, err := parse(textfile.File{Text: string(textfile.Line(c))})
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, s := range settings {
		if isPinned(s.path) {
			values[s.key()] = strings.Trim(string(textfile.Line(s.value)), "\"\n")
		}
	}
	return values, nil
}
