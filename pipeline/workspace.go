package pipeline

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"specalign/internal/config"
	"specalign/internal/fault"
	"specalign/internal/folder"
	"specalign/internal/record"
	"specalign/internal/store"
	"specalign/internal/textfile"
)

// The files of a run folder that more than one part of the pipeline names.
const (
	rulesFile   = "rules.json"
	contextFile = "context.md"
	specsFile   = "specs.json"
	seedsFile   = "seeds.json"
	storeFile   = "run.db"
)

// workspace is the open run folder. A dry run has no folder, and saves nothing in the store.
type workspace struct {
	dir    string
	folder *folder.Folder
	store  *store.Store
	// scratch holds a replay's templates, or the store of a dry run in a folder that has none.
	scratch string
}

// openWorkspace also settles the config's seed.
func openWorkspace(cfg *config.Config, task Task) (_ *workspace, err error) {
	w := &workspace{dir: cfg.Output.BaseDir}
	defer func() {
		if err != nil {
			err = errors.Join(err, w.close(slog.New(slog.DiscardHandler)))
		}
	}()
	if textfile.Same(w.dir, ".") {
		return nil, fault.Input("the output folder is the working folder, where the run's record would replace your config.json; choose another with --output")
	}
	storePath := w.path(storeFile)
	if task.Replay && !textfile.Exists(storePath) {
		return nil, fault.Input("there is no %s to replay; name the run folder with --output", storePath)
	}
	if task.DryRun || task.Replay || task.Command == Merge {
		w.scratch, err = os.MkdirTemp("", "specalign-")
	}
	if !task.DryRun && err == nil {
		w.folder, err = folder.Open(w.dir)
	} else if !textfile.Exists(storePath) {
		storePath = filepath.Join(w.scratch, storeFile)
	}
	if err != nil {
		return nil, err
	}
	if w.store, err = store.Open(storePath, task.Command); err != nil {
		return nil, err
	}
	if cfg.Global.Seed == nil {
		cfg.Global.Seed = new(rand.Int64N(math.MaxInt32))
		if _, err := w.store.State("seed", cfg.Global.Seed); err != nil {
			return nil, err
		}
	}
	if task.DryRun || task.Replay {
		return w, nil
	}
	err = w.store.SaveState(defaultsKey, cfg.GetDefaults())
	if err != nil {
		return nil, err
	}
	return w, w.store.SaveState("seed", *cfg.Global.Seed)
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w *workspace) close(log *slog.Logger) (err error) {
	if w.store != nil {
		err = w.store.Close()
	}
	if w.folder != nil {
		if len(w.folder.Copied) > 0 {
			log.Info(fmt.Sprintf("Earlier versions of %s are in %s.", strings.Join(w.folder.Copied, ", "), w.folder.Previous))
		}
		err = errors.Join(err, w.folder.Close())
	}
	return errors.Join(err, os.RemoveAll(w.scratch))
}

// recordedConfig is the resolved config. Each stage's settings are those that made its file,
// which may have been an earlier command's.
func (r *run) recordedConfig() (config.Config, error) {
	recorded := r.replayed.Config
	if r.task.Replay {
		return recorded, nil
	} else if !r.following() {
		recorded = r.cfg.Recorded()
	}
	for stage := Rules; stage <= Seeds; stage++ {
		s, found, err := r.stampOf(stage)
		if err != nil {
			return recorded, err
		} else if found {
			copySettings(stage, &recorded.Specgen, s.Settings)
		}
	}
	return recorded, nil
}

func (r *run) writeConfig() error {
	recorded, err := r.recordedConfig()
	if err != nil {
		return err
	}
	return r.folder.Write(config.DefaultFile, textfile.Pretty(recorded))
}

func (r *run) writeSpend() error {
	rows, err := r.store.Spend("", r.cfg.Price)
	if r.outcome.Spend = record.Sum(rows); err != nil || len(rows) == 0 {
		return err
	}
	return r.folder.Write("token_stats.jsonl", lines(rows))
}

func lines[T any](rows []T) (out []byte) {
	for _, row := range rows {
		out = append(out, textfile.Line(row)...)
	}
	return out
}

// writeList replaces a file with an indented JSON array, an item at a time.
func writeList[T any](f *folder.Folder, name string, items []T) error {
	d, err := f.Draft(name)
	if err != nil {
		return err
	}
	defer d.Discard()
	d.Add([]byte("["))
	for i, item := range items {
		d.Add(textfile.PrettyItem(item, i == 0))
	}
	d.Add([]byte("\n]\n"))
	return d.Commit()
}
