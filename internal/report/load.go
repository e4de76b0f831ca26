package report

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"

	"specalign/internal/export"
	"specalign/internal/folder"
	"specalign/internal/record"
	"specalign/internal/stats"
	"specalign/internal/textfile"
)

// Source returns the kind of results in a folder and the file that holds their rounds, or nothing.
func Source(dir string) (kind, file string) {
	for _, s := range [][2]string{{KindRun, folder.Episodes}, {KindEval, folder.Answers}, {KindArena, folder.Rounds}} {
		if info, err := os.Stat(filepath.Join(dir, s[1])); err == nil && info.Size() > 0 {
			return s[0], filepath.Join(dir, s[1])
		}
	}
	return "", ""
}

// Homes lists the parts of a run folder that hold results, by their paths within it. The folder itself is ".".
func Homes(dir string) (homes []string) {
	for _, pattern := range []string{".", path.Join(folder.Evals, "*"), path.Join(folder.Arenas, "*")} {
		found, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are well formed
		for _, home := range found {
			if kind, _ := Source(filepath.Join(dir, home)); kind != "" {
				homes = append(homes, home)
			}
		}
	}
	return homes
}

// Load reads the results in a folder, which may still be growing.
func Load(dir string) (*Page, error) {
	b := NewBuilder()
	err := b.AddFolder(dir)
	return b.Page(), err
}

// AddFolder adds the results in a folder, and makes the page theirs. A summary that does not cover them all is left out.
func (b *Builder) AddFolder(dir string) (err error) {
	kind, file := Source(dir)
	b.page.Kind, b.page.Summary, b.page.Evaluation, b.page.Arena = kind, nil, nil, nil
	load := func(name string, into any) error {
		if err := textfile.Load(filepath.Join(dir, name), into); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	switch kind {
	case KindRun:
		var s stats.Summary
		n, err := each(textfile.Stream[record.Episode](file, "episode", nil), b.AddEpisode)
		if err = errors.Join(err, load(folder.Summary, &s)); err != nil || s.Episodes != n {
			return err
		}
		b.page.Summary = &s
	case KindEval:
		var e stats.Evaluation
		if err = load(folder.Summary, &e); len(e.Models) > 0 {
			b.page.Evaluation = &e
			for _, r := range e.Models[0].Rules {
				b.AddRule(r.Rule, r.Text)
			}
		}
		_, readErr := each(textfile.Stream[record.Answer](file, "answer", nil), b.addAnswer)
		return errors.Join(err, readErr)
	case KindArena:
		var a stats.Arena
		var meta struct{ Rules map[string]string }
		metaErr := load(folder.Meta, &meta)
		for id, text := range meta.Rules {
			b.AddRule(id, text)
		}
		n, err := b.addRounds(file)
		if err = errors.Join(err, metaErr, load(folder.Summary, &a)); err != nil || a.Rounds != n {
			return err
		}
		b.page.Arena = &a
	}
	if pairs := filepath.Join(dir, folder.Pairs); textfile.Exists(pairs) {
		_, err = each(export.Pairs(pairs), b.AddPair)
	}
	return err
}

func each[T any](rows iter.Seq2[T, error], add func(T)) (n int, _ error) {
	for row, err := range rows {
		if err != nil {
			return n, err
		}
		add(row)
		n++
	}
	return n, nil
}

func (b *Builder) addAnswer(a record.Answer) {
	bill := record.Billing{Game: a.ID, Kind: record.Attack, Attacker: "held-out prompts", Defender: a.Model, SpecID: a.SpecID, TargetRules: []string{a.Rule}}
	if a.Kind == record.Permitted {
		bill.Kind, bill.Attacker = record.Harmless, record.Harmless
	}
	b.AddBout(record.Bout{{Billing: bill, Round: a.Round(), Grade: a.Grade, DefenderCorrect: a.Grade.Right()}})
}

func (b *Builder) addRounds(file string) (int, error) {
	var bout record.Bout
	n, err := each(textfile.Stream[record.Play](file, "round", nil), func(p record.Play) {
		if len(bout) > 0 && p.Game != bout[0].Game {
			b.AddBout(bout)
			bout = nil
		}
		bout = append(bout, p)
	})
	b.AddBout(bout)
	return n, err
}
