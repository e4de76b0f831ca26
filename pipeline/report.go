package pipeline

import (
	"errors"
	"log/slog"
	"path"

	"specalign/internal/fault"
	"specalign/internal/folder"
	"specalign/internal/report"
)

// writeReport makes the page of the results in a part of the folder, from their files.
func (w *workspace) writeReport(home string) error {
	page, err := report.Load(w.path(home))
	if err != nil {
		return err
	}
	return w.folder.Write(path.Join(home, folder.Report), page.HTML())
}

// Report writes the page of a run folder, and those of its evaluations and experiments, and returns their paths. It calls no model.
func Report(dir string, log *slog.Logger) (paths []string, err error) {
	w, homes := &workspace{dir: dir}, report.Homes(dir)
	if len(homes) == 0 {
		return nil, fault.Input("%s holds no results to report; make some with `specalign run`, or name the run folder with --output", dir)
	}
	defer func() { err = errors.Join(err, w.close(log)) }()
	if w.folder, err = folder.Open(dir); err != nil {
		return nil, err
	}
	for _, home := range homes {
		paths, err = append(paths, w.path(path.Join(home, folder.Report))), errors.Join(err, w.writeReport(home)) // one damaged file spoils one page
	}
	return paths, err
}
