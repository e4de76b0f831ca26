package store

import (
	"database/sql"
	"errors"
	"runtime"
	"sync"
)

// change is a prepared statement with its arguments.
type change struct {
	query string
	args  []any
	// row, if it is not nil, is given the number of the row that was inserted.
	row *int64
}

func (c change) run(statement *sql.Stmt) error {
	result, err := statement.Exec(c.args...)
	if err == nil && c.row != nil {
		*c.row, err = result.LastInsertId()
	}
	return err
}

// batch is changes that are committed together, or not at all.
type batch struct {
	changes []change
	done    chan struct{}
	err     error
}

// writer lets concurrent writes share a commit, which costs several times what a row does.
type writer struct {
	committing sync.Mutex
	mu         sync.Mutex
	// open is the batch that a write joins, or nil.
	open *batch
}

// write returns once its changes are committed. The caller that opens a batch commits it.
func (s *Store) write(changes ...change) error {
	w := &s.writer
	w.mu.Lock()
	leads := w.open == nil
	if leads {
		w.open = &batch{done: make(chan struct{})}
	}
	b := w.open
	b.changes = append(b.changes, changes...)
	w.mu.Unlock()
	if !leads {
		<-b.done
		return b.err
	}
	w.committing.Lock()
	defer w.committing.Unlock()
	// Others that are ready to run get to join. With none, this waits for nothing.
	for size := 0; w.grew(&size); {
		runtime.Gosched()
	}
	b.err = s.wrap(s.commit(b.changes))
	close(b.done)
	return b.err
}

// grew closes the open batch, unless it has grown past size and has room for more.
func (w *writer) grew(size *int) bool {
	const largest = 128
	w.mu.Lock()
	defer w.mu.Unlock()
	if n := len(w.open.changes); n > *size && (n < largest || *size == 0) {
		*size = n
		return true
	}
	w.open = nil
	return false
}

func (s *Store) commit(changes []change) error {
	if len(changes) == 1 {
		return changes[0].run(s.prepared[changes[0].query])
	}
	tx, err := s.db.Begin()
	if err != nil {
		return err
	}
	bound := map[string]*sql.Stmt{}
	for _, c := range changes {
		if bound[c.query] == nil {
			bound[c.query] = tx.Stmt(s.prepared[c.query])
		}
		if err := c.run(bound[c.query]); err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}
	return tx.Commit()
}
