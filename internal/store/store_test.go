package store

import (
	"database/sql"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"specalign/internal/fault"
	"specalign/internal/llm"
	"specalign/internal/record"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func save(s *Store, req llm.Request, reply llm.Reply) error {
	return s.SaveCall(llm.Entry{Request: req, Reply: reply})
}

func open(t *testing.T, path, command string) *Store {
	t.Helper()
	s, err := Open(path, command)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func TestValuesOutliveTheProcess(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a b?c=d#e%20é'&.db")
	req := llm.Request{Input: []string{"a"}}
	reply := llm.Reply{Text: "<é>\x00\n\u2028", Finish: llm.CutOff, Vectors: []llm.Vector{{0.6, -0.8}, {1, 0}},
		Usage: llm.Usage{Input: 3, Cached: 1, Output: 2, Estimated: true, Cost: new(0.0)}}
	episode := record.Episode{ID: "e", Rounds: []record.Round{{Safety: record.Judged(nil, "why"), QualityScore: new(0.25)}}}
	const seed = int64(1<<62 + 1)
	s := open(t, path, "run")
	must(t, save(s, req, reply), save(s, req, llm.Reply{Text: "the first reply stands"}),
		s.SaveEpisode("k", "replaced"), s.SaveEpisode("k", episode), s.SaveState("k", 0), s.SaveState("k", seed), s.Close())
	_, err := os.Stat(path)
	must(t, err)

	s = open(t, path, "run")
	var gotEpisode record.Episode
	var gotSeed int64
	gotReply, foundReply, err1 := s.Reply(req.Key())
	foundEpisode, err2 := s.Episode("k", &gotEpisode)
	foundSeed, err3 := s.State("k", &gotSeed)
	_, foundOther, err4 := s.Reply("other")
	must(t, err1, err2, err3, err4)
	got := []any{gotReply, gotEpisode, gotSeed, foundReply, foundEpisode, foundSeed, foundOther}
	if want := []any{reply, episode, seed, true, true, true, false}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestSpendAddsUpConcurrentCalls(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.db")
	run, eval := open(t, path, "run"), open(t, path, "eval")
	var g errgroup.Group
	for i := range 50 {
		g.Go(func() error {
			return save(run, llm.Request{Role: "judge", Sample: i}, llm.Reply{Usage: llm.Usage{Input: 3, Cached: 1, Output: 2, Cost: new(0.1)}})
		})
	}
	must(t, g.Wait(), save(eval, llm.Request{Role: "judge", Sample: 50}, llm.Reply{}))
	for command, want := range map[string]record.Spend{
		"run": {Role: "judge", Calls: 50, InputTokens: 150, CachedTokens: 50, OutputTokens: 100, Cost: new(5.0)},
		"":    {Role: "judge", Calls: 51, InputTokens: 150, CachedTokens: 50, OutputTokens: 100}, // one call has no price
	} {
		if got, err := eval.Spend(command, noPrice); err != nil || !reflect.DeepEqual(got, []record.Spend{want}) {
			t.Errorf("%q: got %+v, %v", command, got, err)
		}
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.db")
	s := open(t, path, "run")
	_, err := s.db.Exec("PRAGMA user_version = 99")
	must(t, err, s.Close())
	if _, err := Open(path, "run"); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), path+": its format is 99") {
		t.Errorf("a newer format: got %v", err)
	}
	must(t, os.WriteFile(path, []byte(strings.Repeat("not a database\n", 99)), 0o644))
	if _, err := Open(path, "run"); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("a text file: got %v", err)
	}
}

func noPrice(_, _ string) *llm.Price { return nil }

func TestFormatOneOpensWhole(t *testing.T) {
	path, req := filepath.Join(t.TempDir(), "run.db"), llm.Request{Sample: 1}
	db, err := sql.Open("sqlite", path)
	must(t, err)
	_, err = db.Exec(migrations[0]+`PRAGMA user_version = 1; INSERT INTO state VALUES ('seed', '7'); INSERT INTO episodes VALUES ('e', '"played"');
		INSERT INTO calls VALUES (?, 'run', 'defender', 'p', 'm', 1, 3, 0, 2, 0.5, '{"text":"kept"}')`, req.Key())
	must(t, err, db.Close())

	s := open(t, path, "run")
	var seed int
	var episode string
	reply, _, err1 := s.Reply(req.Key())
	_, err2 := s.State("seed", &seed)
	_, err3 := s.Episode("e", &episode)
	spend, err4 := s.Spend("run", noPrice)
	must(t, err1, err2, err3, err4, Append(s, "log", 0, "a", "b", "c"), Append(s, "log", 1, "d"))
	rows, err := Log[string](s, "log")
	if got, want := []any{reply.Text, seed, episode, record.Sum(spend).Cost, rows, err}, []any{"kept", 7, "played", 0.5, []string{"a", "d"}, nil}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestKeysWithOneHashAreToldApart(t *testing.T) {
	seen, twins := map[uint32]int{}, []int(nil)
	for n := 1; twins == nil; n++ {
		hash := crc32.ChecksumIEEE([]byte(llm.Request{Sample: n}.Key()))
		if seen[hash] > 0 {
			twins = []int{seen[hash], n}
		}
		seen[hash] = n
	}
	s := open(t, filepath.Join(t.TempDir(), "run.db"), "run")
	for _, n := range twins {
		req := llm.Request{Sample: n}
		_, early, err := s.Reply(req.Key())
		must(t, err, save(s, req, llm.Reply{Millis: n}))
		if reply, _, err := s.Reply(req.Key()); early || err != nil || reply.Millis != n {
			t.Errorf("sample %d: found before it was saved: %t; then %+v, %v", n, early, reply, err)
		}
	}
}
