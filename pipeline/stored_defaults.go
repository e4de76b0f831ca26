package pipeline

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"specalign/internal/config"
	"specalign/internal/record"
	"specalign/internal/store"
	"specalign/internal/textfile"
)

// defaultsKey is the state key of the config.Defaults that the output directory was started with.
const defaultsKey = "defaults"

// applyStoredDefaults replaces *r.cfg with the user's settings resolved over the output directory's defaults, so that
// a release with other defaults computes the same keys. A merge into an empty directory uses the first shard's defaults.
func (r *run) applyStoredDefaults() error {
	if r.task.Replay { // the manifest has every setting
		return nil
	}
	for _, directory := range slices.Concat([]string{r.cfg.Output.BaseDir}, r.task.Shards) {
		defaults, found, err := r.readStoredDefaults(directory)
		if err != nil {
			return err
		}
		if found {
			return r.applyDefaults(defaults, directory)
		}
	}
	return nil
}

func (r *run) applyDefaults(defaults config.Defaults, directory string) error {
	resolved, err := r.cfg.WithDefaults(defaults)
	if err != nil {
		return fmt.Errorf("with the defaults that %s was started with: %w", directory, err)
	}
	differences, err := resolved.DescribeDifferences(r.cfg)
	if err != nil {
		return err
	}
	if len(differences) > 0 {
		r.log.Info(fmt.Sprintf("%s keeps the defaults that it was started with: %s. Set a key to override it, or use a new directory.",
			directory, strings.Join(differences, ", ")))
	}
	*r.cfg = *resolved
	return nil
}

// readStoredDefaults reports found == false for a directory with no stored work, which takes the current defaults.
func (r *run) readStoredDefaults(directory string) (defaults config.Defaults, found bool, err error) {
	path := filepath.Join(directory, storeFile)
	if !textfile.Exists(path) {
		return defaults, false, nil
	}
	database, err := store.Open(path, r.task.Command)
	if err != nil {
		return defaults, false, err
	}
	defer func() { err = errors.Join(err, database.Close()) }()
	found, err = r.hasStoredWork(database)
	if err != nil || !found {
		return defaults, false, err
	}
	hasDefaults, err := database.State(defaultsKey, &defaults)
	if !hasDefaults {
		defaults = config.GetFormat2Defaults()
	}
	return defaults, true, err
}

// hasStoredWork reports whether database has a generated stage, results, or a model call other than a preflight request.
func (r *run) hasStoredWork(database *store.Store) (bool, error) {
	for _, key := range []string{Rules.getStateKey(), Specs.getStateKey(), Seeds.getStateKey(), unrecordedKey} {
		found, err := database.State(key, new(any))
		if err != nil || found {
			return found, err
		}
	}
	spendRows, err := database.Spend("", r.cfg.Price)
	return slices.ContainsFunc(spendRows, func(row record.Spend) bool { return row.Role != "preflight" }), err
}
