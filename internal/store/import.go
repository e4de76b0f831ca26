package store

import (
	"context"
	"errors"

	"specalign/internal/llm"
)

// Import copies in another file's calls and episodes, and the state whose keys have one of some prefixes. Doing it again changes nothing.
// Where the files have different replies to one request, the other's is kept under the key for its origin.
// It is for before the first look at a reply or the spending.
func (s *Store) Import(path, origin string, prefixes ...string) (err error) {
	ctx := context.Background()
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return s.wrap(err)
	}
	exec := func(query string, args ...any) {
		if err == nil {
			_, err = conn.ExecContext(ctx, query, args...)
		}
	}
	exec("ATTACH ? AS other", path)
	exec("BEGIN")
	exec("CREATE INDEX IF NOT EXISTS main.calls_by_key ON calls (key)")
	exec(`CREATE TEMP TABLE rivals AS
		SELECT key || ? AS key, command, role, provider, model, calls, input_tokens, cached_tokens, output_tokens, cost_usd, reply FROM other.calls AS t
		WHERE json_remove(t.reply, '$.ms') != (SELECT json_remove(reply, '$.ms') FROM main.calls WHERE key = t.key ORDER BY rowid LIMIT 1)`, llm.KeyFrom("", origin))
	exec("DELETE FROM main.calls WHERE key IN (SELECT key FROM rivals)")
	exec("INSERT INTO main.calls SELECT * FROM rivals")
	exec("DROP TABLE rivals")
	exec("INSERT INTO main.calls SELECT * FROM other.calls AS t WHERE NOT EXISTS (SELECT 1 FROM main.calls WHERE key = t.key) ORDER BY t.rowid")
	exec("INSERT OR REPLACE INTO main.episodes SELECT * FROM other.episodes")
	for _, prefix := range prefixes {
		exec("INSERT OR IGNORE INTO main.state SELECT * FROM other.state WHERE instr(key, ?) = 1", prefix)
	}
	exec("COMMIT")
	exec("DETACH other")
	return s.wrap(errors.Join(err, conn.Close()))
}
