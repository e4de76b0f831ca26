// Package folder writes the files of a run folder. One process holds a folder at a time, a file
// appears whole or not at all, and content is never lost without a copy going to previous/.
package folder

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"specalign/internal/fault"
)

// scratch holds files that are being written. What a killed run left there is cleared on Open.
const scratch = ".partial"

// Folder is a locked run folder. It is not safe for concurrent use.
type Folder struct {
	dir  string
	lock *flock.Flock
	// Previous is where this process has put copies, and Copied is their names.
	Previous string
	Copied   []string
}

// Open creates the folder if need be, and locks it.
func Open(dir string) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fault.Input("the output folder cannot be made: %w", err)
	}
	f := &Folder{dir: dir, lock: flock.New(filepath.Join(dir, ".lock"))}
	if locked, err := f.lock.TryLock(); err != nil {
		return nil, fault.Input("the output folder cannot be written: %w", err)
	} else if !locked {
		return nil, fault.Input("another specalign is using %s; wait for it, or choose another folder with --output", dir)
	}
	if err := errors.Join(os.RemoveAll(f.Path(scratch)), os.Mkdir(f.Path(scratch), 0o755)); err != nil {
		return nil, fault.Input("the output folder cannot be written: %w", errors.Join(err, f.lock.Unlock()))
	}
	return f, nil
}

// Close unlocks the folder.
func (f *Folder) Close() error {
	if !f.lock.Locked() { // closed already, so the scratch folder may be another process's
		return nil
	}
	return errors.Join(os.RemoveAll(f.Path(scratch)), f.lock.Unlock())
}

// Scratch makes a file that is removed when the folder is closed.
func (f *Folder) Scratch() (*os.File, error) { return os.CreateTemp(f.Path(scratch), "") }

// Path is where a file of the folder lives.
func (f *Folder) Path(name string) string { return filepath.Join(f.dir, name) }

// Write replaces a file.
func (f *Folder) Write(name string, content []byte) error {
	d, err := f.Draft(name)
	if err != nil {
		return err
	}
	defer d.Discard()
	d.Add(content)
	return d.Commit()
}

// Remove takes a file away, if it is there.
func (f *Folder) Remove(name string) error {
	err := f.keepCopy(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.Remove(f.Path(name))
}

func (f *Folder) keepCopy(name string) error {
	old, err := os.Open(f.Path(name))
	if err != nil {
		return err
	}
	defer func() { _ = old.Close() }()
	if f.Previous == "" {
		if err := os.MkdirAll(f.Path("previous"), 0o755); err != nil {
			return err
		}
		if f.Previous, err = os.MkdirTemp(f.Path("previous"), time.Now().Format("20060102-150405-")); err != nil {
			return err
		}
	}
	// A file replaced twice keeps both of its versions: name, then name.2.
	kept := name
	for n := 2; slices.Contains(f.Copied, kept); n++ {
		kept = fmt.Sprintf("%s.%d", name, n)
	}
	copied, err := f.pending(filepath.Join(f.Previous, kept))
	if err != nil {
		return err
	}
	defer func() { _ = copied.Cleanup() }()
	if _, err := io.Copy(copied, old); err != nil {
		return fmt.Errorf("keeping a copy of %s: %w", old.Name(), err)
	}
	f.Copied = append(f.Copied, kept)
	return copied.CloseAtomicallyReplace()
}

func (f *Folder) pending(path string) (*renameio.PendingFile, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	return renameio.NewPendingFile(path, renameio.WithTempDir(f.Path(scratch)), renameio.WithPermissions(0o644))
}

// Draft is a file being written. Nothing changes in the folder until Commit.
type Draft struct {
	folder *Folder
	name   string
	file   *renameio.PendingFile
	out    *bufio.Writer
}

// Draft starts a new version of a file.
func (f *Folder) Draft(name string) (*Draft, error) {
	file, err := f.pending(f.Path(name))
	if err != nil {
		return nil, err
	}
	return &Draft{f, name, file, bufio.NewWriter(file)}, nil
}

// Add appends content. A failure to write is reported by Commit.
func (d *Draft) Add(content []byte) { _, _ = d.out.Write(content) }

// Discard drops the draft, unless it was committed.
func (d *Draft) Discard() { _ = d.file.Cleanup() }

// Flush writes out what has been added.
func (d *Draft) Flush() error {
	if err := d.out.Flush(); err != nil {
		return fmt.Errorf("writing %s: %w", d.folder.Path(d.name), err)
	}
	return nil
}

// Commit puts the draft in place. The old file is copied first, unless the new one begins with all of it.
func (d *Draft) Commit() error {
	if err := d.Flush(); err != nil {
		return err
	}
	if !startsWithFile(io.NewSectionReader(d.file, 0, 1<<62), d.folder.Path(d.name)) {
		if err := d.folder.keepCopy(d.name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return d.file.CloseAtomicallyReplace()
}

func startsWithFile(content io.Reader, path string) bool {
	old, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = old.Close() }()
	want, got := make([]byte, 64<<10), make([]byte, 64<<10)
	for {
		n, err := old.Read(want)
		if m, _ := io.ReadFull(content, got[:n]); !bytes.Equal(want[:n], got[:m]) {
			return false
		}
		if err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}
