package folder

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Stream is a file that grows in place, so that tail -f works. Lines that an earlier run already
// wrote are left untouched; from the first that differs, the old file goes to previous/.
type Stream struct {
	folder *Folder
	name   string
	file   *os.File
	// at is where the next line goes, and size is the length of the file.
	at, size int64
}

// Stream opens a file for writing from its start.
func (f *Folder) Stream(name string) (*Stream, error) {
	if err := os.MkdirAll(filepath.Dir(f.Path(name)), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(f.Path(name), os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	return &Stream{folder: f, name: name, file: file, size: size}, err
}

// Add writes one line.
func (s *Stream) Add(line []byte) error {
	old := make([]byte, min(int64(len(line)), s.size-s.at))
	if _, err := s.file.ReadAt(old, s.at); err != nil {
		return err
	}
	if !bytes.HasPrefix(line, old) {
		if err := s.Trim(); err != nil {
			return err
		}
	}
	if s.at+int64(len(line)) > s.size {
		if _, err := s.file.WriteAt(line, s.at); err != nil {
			return errors.Join(err, s.file.Truncate(s.at))
		}
	}
	s.at += int64(len(line))
	s.size = max(s.size, s.at)
	return nil
}

// Trim ends the file after the last line added.
func (s *Stream) Trim() error {
	if s.size == s.at {
		return nil
	}
	if err := s.folder.keepCopy(s.name); err != nil {
		return err
	}
	s.size = s.at
	return s.file.Truncate(s.at)
}

// Close closes the file.
func (s *Stream) Close() error { return s.file.Close() }

// CaughtUp reports whether the file holds nothing beyond the lines added.
func (s *Stream) CaughtUp() bool { return s.at == s.size }
