package store

import (
	"hash/crc32"
	"sync"
)

// index finds the journal's rows by key, in about 15 bytes each. An index in the file would have
// a page written for every call, and would make calls dearer as it outgrew the cache.
type index struct {
	mu sync.RWMutex
	// rows is by the key's hash or, if that is taken, the next free number.
	rows map[uint32]uint32
}

func (x *index) add(key string, row int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	at := crc32.ChecksumIEEE([]byte(key))
	for x.rows[at] != 0 {
		at++
	}
	x.rows[at] = uint32(row)
}

// candidates lists the rows that may have a key, the earliest first. There are nearly always none or one.
func (x *index) candidates(key string) (rows []uint32) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for at := crc32.ChecksumIEEE([]byte(key)); x.rows[at] != 0; at++ {
		rows = append(rows, x.rows[at])
	}
	return rows
}

func (s *Store) readKeys() error {
	rows, err := s.db.Query("SELECT key, rowid FROM calls ORDER BY rowid")
	if err != nil {
		return s.wrap(err)
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var key string
		var row int64
		if err := rows.Scan(&key, &row); err != nil {
			return s.wrap(err)
		}
		s.keys.add(key, row)
	}
	return s.wrap(rows.Err())
}
