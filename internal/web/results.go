package web

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"specalign/internal/derive"
	"specalign/internal/folder"
	"specalign/internal/match"
	"specalign/internal/record"
	"specalign/internal/report"
	"specalign/internal/textfile"
)

// The ids of the run folder's own results, and of all results together.
const (
	ownRun  = "run"
	allRuns = "all"
)

// results reads a run folder, which another process may be writing to.
type results struct {
	dir  string
	hall *match.Hall

	// reading guards pages, which holds the latest page of a few runs. One is read at a time, however many ask.
	reading sync.Mutex
	pages   map[string]versioned
	// reviewing is held while a review is saved.
	reviewing sync.Mutex
}

// source is something that the dashboard can show: a folder of results, or a match.
type source struct {
	ID       string    `json:"id"`
	Kind     string    `json:"kind"`
	HasPairs bool      `json:"has_pairs"`
	Updated  time.Time `json:"updated"`

	dir, version string
}

type versioned struct {
	Version string `json:"version"`
	// Page is nil where the client has this version.
	Page *report.Page `json:"page"`
}

func (rs *results) sources() []source {
	all := []source{}
	for _, home := range report.Homes(rs.dir) {
		s := source{ID: home, dir: filepath.Join(rs.dir, home)}
		kind, file := report.Source(s.dir)
		if s.Kind, s.HasPairs = kind, textfile.Exists(filepath.Join(s.dir, folder.Pairs)); home == "." {
			s.ID = ownRun
		}
		for _, path := range []string{filepath.Join(s.dir, folder.Summary), filepath.Join(s.dir, folder.Pairs), file} {
			if info, err := os.Stat(path); err == nil {
				s.Updated, s.version = info.ModTime().UTC(), s.version+fmt.Sprint(info.Size(), info.ModTime().UnixNano(), ";")
			}
		}
		all = append(all, s)
	}
	for _, m := range rs.hall.Matches() {
		all = append(all, source{ID: m.ID, Kind: "match", Updated: *cmp.Or(m.EndedAt, &m.CreatedAt), version: fmt.Sprint(m.RoundsPlayed)})
	}
	return all
}

func (rs *results) list(*http.Request) (any, error) { return rs.sources(), nil }

// named looks an id up among those that exist, so that no request can name a path.
func (rs *results) named(id string) ([]source, error) {
	found := slices.DeleteFunc(rs.sources(), func(s source) bool { return id != allRuns && s.ID != id })
	if len(found) == 0 && id != allRuns {
		return nil, problem{http.StatusNotFound, fmt.Sprintf("there is no run %q; /api/runs lists them", id)}
	}
	return found, nil
}

func (rs *results) report(r *http.Request) (any, error) {
	v, err := rs.page(cmp.Or(r.URL.Query().Get("run"), allRuns))
	if v.Version == r.URL.Query().Get("have") {
		v.Page = nil
	}
	return v, err
}

func (rs *results) page(id string) (versioned, error) {
	const mostKept = 4
	sources, err := rs.named(id)
	if err != nil {
		return versioned{}, err
	}
	parts := []string{id}
	for _, s := range sources {
		parts = append(parts, s.ID, s.version)
	}
	version := derive.Key(strings.Join(parts, "\n"))
	rs.reading.Lock()
	defer rs.reading.Unlock()
	if rs.pages[id].Version == version {
		return rs.pages[id], nil
	}
	b := report.NewBuilder()
	if id == allRuns {
		b = report.NewMixedBuilder()
	}
	for _, s := range sources {
		if s.dir == "" {
			now, _ := rs.hall.Watch(s.ID) // it was just listed
			addMatch(b, now)
		} else if err := b.AddFolder(s.dir); err != nil {
			return versioned{}, err
		}
	}
	page := b.Page()
	if id == allRuns {
		page.Kind, page.Summary, page.Evaluation, page.Arena = report.KindMixed, nil, nil, nil
	}
	if len(rs.pages) >= mostKept || rs.pages == nil {
		rs.pages = map[string]versioned{}
	}
	rs.pages[id] = versioned{version, page}
	return rs.pages[id], nil
}

func addMatch(b *report.Builder, m match.Snapshot) {
	for _, round := range m.Rounds {
		for id, text := range round.Rules {
			b.AddRule(id, text)
		}
		if round.Exchange != nil {
			b.AddBout(record.Bout{*round.Exchange})
		}
	}
}
