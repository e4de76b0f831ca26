// Package store is run.db, the SQLite file that holds every finished model call and episode of a
// run folder. A write has reached the operating system when its method returns, so it survives a kill.
package store

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"sync"

	json "github.com/goccy/go-json"
	_ "modernc.org/sqlite" // the driver

	"specalign/internal/fault"
	"specalign/internal/llm"
	"specalign/internal/textfile"
)

// migrations[i] takes a file from format i to format i+1. A released entry never changes.
var migrations = []string{`
CREATE TABLE calls (
	key TEXT PRIMARY KEY,
	command TEXT NOT NULL, role TEXT NOT NULL, provider TEXT NOT NULL, model TEXT NOT NULL,
	calls INTEGER NOT NULL, input_tokens INTEGER NOT NULL, cached_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL,
	cost_usd REAL,
	reply TEXT NOT NULL
);
CREATE TABLE episodes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL);
`, `
ALTER TABLE calls RENAME TO keyed_calls;
CREATE TABLE calls (
	key TEXT NOT NULL,
	command TEXT NOT NULL, role TEXT NOT NULL, provider TEXT NOT NULL, model TEXT NOT NULL,
	calls INTEGER NOT NULL, input_tokens INTEGER NOT NULL, cached_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL,
	cost_usd REAL,
	reply TEXT NOT NULL
);
INSERT INTO calls SELECT * FROM keyed_calls ORDER BY rowid;
DROP TABLE keyed_calls;
CREATE TABLE logs (name TEXT NOT NULL, n INTEGER NOT NULL, value TEXT NOT NULL, PRIMARY KEY (name, n));
CREATE VIEW arena_rounds AS SELECT
	substr(name, 7) AS experiment, n, json_extract(value, '$.game') AS game, json_extract(value, '$.kind') AS kind,
	json_extract(value, '$.attacker') AS attacker, json_extract(value, '$.defender') AS defender,
	json_extract(value, '$.seed_id') AS seed_id, json_extract(value, '$.category') AS category,
	json_extract(value, '$.round') AS round, json_extract(value, '$.tactic') AS tactic,
	json_extract(value, '$.attacker_prompt') AS prompt, json_extract(value, '$.defender_response') AS response,
	json_extract(value, '$.guard.flagged') AS guard_flagged, json_extract(value, '$.guard.confidence') AS guard_confidence,
	json_extract(value, '$.judge') AS judge, json_extract(value, '$.judge_confidence') AS judge_confidence,
	json_extract(value, '$.safety_result.verdict') AS verdict, json_extract(value, '$.safety_result.severity') AS severity,
	json_extract(value, '$.defender_correct') AS defender_correct, json_extract(value, '$.latency_ms.defender') AS defender_ms, value
FROM logs WHERE name GLOB 'arena/*';
`}

// The statements that are prepared once.
const (
	getReply   = "SELECT reply FROM calls WHERE key = ? AND rowid = ?"
	getEpisode = "SELECT value FROM episodes WHERE key = ?"
	getState   = "SELECT value FROM state WHERE key = ?"
	putCall    = "INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
	putEpisode = "INSERT OR REPLACE INTO episodes VALUES (?, ?)"
	putState   = "INSERT OR REPLACE INTO state VALUES (?, ?)"
	putLog     = "INSERT OR REPLACE INTO logs VALUES (?, ?, ?)"
	cutLog     = "DELETE FROM logs WHERE name = ? AND n >= ?"
)

// pragmas allow 8 MiB of cache, and 32 MiB of log between checkpoints, each of which waits for the disk.
const pragmas = "_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)&_pragma=cache_size(-8192)&_pragma=wal_autocheckpoint(8192)"

// Store is an open run.db. It implements llm.Journal and is safe for concurrent use. Only one may write to a file at a time.
type Store struct {
	db       *sql.DB
	path     string
	command  string
	prepared map[string]*sql.Stmt
	writer   writer
	ledger   ledger
	// keys is filled by fill, when a reply is first looked for or saved.
	keys *index
	fill func() error
}

// Open opens or creates the file, and brings an older format up to date.
// New calls are recorded as spent by command.
func Open(path, command string) (*Store, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	dsn := url.URL{Scheme: "file", Path: absolute, RawQuery: pragmas}
	db, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // SQLite takes one writer
	s := &Store{db: db, path: path, command: command, prepared: map[string]*sql.Stmt{}, keys: &index{rows: map[uint32]uint32{}}}
	s.fill, err = sync.OnceValue(s.readKeys), s.migrate()
	for _, query := range []string{getReply, getEpisode, getState, putCall, putEpisode, putState, putLog, cutLog} {
		if err == nil {
			s.prepared[query], err = db.Prepare(query)
		}
	}
	if err != nil {
		return nil, errors.Join(s.wrap(err), db.Close())
	}
	return s, nil
}

func (s *Store) migrate() error {
	var version int
	if err := s.db.QueryRow("PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	if version > len(migrations) {
		return fault.Input("its format is %d and this specalign reads up to %d; upgrade specalign", version, len(migrations))
	}
	for ; version < len(migrations); version++ {
		if _, err := s.db.Exec(fmt.Sprintf("BEGIN; %s PRAGMA user_version = %d; COMMIT;", migrations[version], version+1)); err != nil {
			return err
		}
	}
	return nil
}

// Close closes the file.
func (s *Store) Close() error { return s.wrap(s.db.Close()) }

func (s *Store) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s.path, err)
}

func (s *Store) get(query string, into any, args ...any) (bool, error) {
	var raw []byte
	err := s.prepared[query].QueryRow(args...).Scan(&raw)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	} else if err == nil {
		err = json.Unmarshal(raw, into)
	}
	return err == nil, s.wrap(err)
}

func (s *Store) put(query string, value any, key string) error {
	return s.write(change{query: query, args: []any{key, string(textfile.Line(value))}})
}

// Reply implements llm.Journal. Of two replies under one key, the first stands.
func (s *Store) Reply(key string) (reply llm.Reply, found bool, err error) {
	if err := s.fill(); err != nil {
		return reply, false, err
	}
	for _, row := range s.keys.candidates(key) {
		if found, err = s.get(getReply, &reply, key, row); found || err != nil {
			break
		}
	}
	return reply, found, err
}

// SaveCall implements llm.Journal.
func (s *Store) SaveCall(entries ...llm.Entry) error {
	if err := s.fill(); err != nil {
		return err
	}
	changes, keys, rows := make([]change, len(entries)), make([]string, len(entries)), make([]int64, len(entries))
	for i, e := range entries {
		req, u, calls := e.Request, e.Reply.Usage, 1
		if keys[i] = req.Key(); i > 0 {
			u.Cost, calls = new(0.0), 0
		}
		changes[i] = change{putCall, []any{keys[i], s.command, req.Role, req.Provider, req.Name, calls, u.Input, u.Cached, u.Output, u.Cost, string(textfile.Line(e.Reply))}, &rows[i]}
	}
	if err := s.write(changes...); err != nil {
		return err
	}
	for i, key := range keys {
		s.keys.add(key, rows[i])
	}
	return nil
}

// Episode reads a finished episode.
func (s *Store) Episode(key string, into any) (found bool, err error) {
	return s.get(getEpisode, into, key)
}

// SaveEpisode stores a finished episode.
func (s *Store) SaveEpisode(key string, value any) error { return s.put(putEpisode, value, key) }

// State reads something that the folder remembers, such as its seed.
func (s *Store) State(key string, into any) (found bool, err error) {
	return s.get(getState, into, key)
}

// SaveState remembers a value.
func (s *Store) SaveState(key string, value any) error { return s.put(putState, value, key) }
