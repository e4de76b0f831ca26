package store

import (
	json "github.com/goccy/go-json"

	"specalign/internal/textfile"
)

// Append puts rows into a named log from position n on, in place of whatever stood there and after.
func Append[T any](s *Store, name string, n int, rows ...T) error {
	return s.write(append([]change{{query: cutLog, args: []any{name, n}}}, puts(name, n, rows)...)...)
}

// Overwrite is Append, but leaves what stands after the rows.
func Overwrite[T any](s *Store, name string, n int, rows ...T) error {
	return s.write(puts(name, n, rows)...)
}

func puts[T any](name string, n int, rows []T) (changes []change) {
	for i, row := range rows {
		changes = append(changes, change{query: putLog, args: []any{name, n + i, string(textfile.Line(row))}})
	}
	return changes
}

// Log reads a named log, in order.
func Log[T any](s *Store, name string) (all []T, _ error) {
	rows, err := s.db.Query("SELECT value FROM logs WHERE name = ? ORDER BY n", name)
	if err != nil {
		return nil, s.wrap(err)
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var raw []byte
		var row T
		if err = rows.Scan(&raw); err == nil {
			err = json.Unmarshal(raw, &row)
		}
		if err != nil {
			return nil, s.wrap(err)
		}
		all = append(all, row)
	}
	return all, s.wrap(rows.Err())
}
