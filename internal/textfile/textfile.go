// Package textfile reads the files that people write, and encodes the JSON that they read.
// Every error it returns is an input error that names the file and, where there is one, the line.
package textfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"specalign/internal/fault"
)

// Size limits, in bytes.
const (
	// Document limits what people write by hand: policies, configs and prompts.
	Document = 4 << 20
	// Data limits rules, specs and seeds.
	Data = 512 << 20
)

// File is decoded text with "\n" line ends.
type File struct {
	Path string
	Text string
}

// Read reads a UTF-8 file, or a UTF-16 one with a byte-order mark.
// The error for a missing file matches fs.ErrNotExist.
func Read(path string, limit int64) (File, error) {
	text, err := readUpTo(path, limit)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return File{}, fault.Input("%s: %w", path, pathErr.Err)
	} else if err != nil {
		return File{}, err
	}
	if err := Unreadable(path); err != nil {
		return File{}, err
	}
	for signature, extension := range map[string]string{"%PDF-": ".pdf", "PK\x03\x04": ".docx", "\xd0\xcf\x11\xe0": ".doc", `{\rtf`: ".rtf"} {
		if strings.HasPrefix(text, signature) {
			return File{}, unreadable(path, extension)
		}
	}
	f := File{path, strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")}
	number := 0
	for line := range strings.Lines(f.Text) {
		if number++; !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return File{}, f.Errorf(number, "this is not UTF-8 text; save the file as plain text in UTF-8")
		}
	}
	return f, nil
}

// Extension is a path's extension in lower case.
func Extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// Unreadable returns an error for a path that names a kind of document which must be converted first.
func Unreadable(path string) error { return unreadable(path, Extension(path)) }

func unreadable(path, extension string) error {
	switch extension {
	case ".doc", ".docx", ".odt", ".rtf", ".pages":
		return fault.Input("%s: this is a Word or other office file; save it as plain text or CSV in UTF-8, or convert it with `pandoc FILE -t gfm -o policy.md`", path)
	case ".xls", ".xlsx", ".ods", ".numbers":
		return fault.Input("%s: this is a workbook; save the sheet as CSV in UTF-8", path)
	case ".pdf":
		return fault.Input("%s: this is a PDF; copy its text into a .txt file, or convert it with `pdftotext FILE policy.txt`, and check the result", path)
	case ".html", ".htm":
		return fault.Input("%s: this is a web page; copy its text into a .txt file, or convert it with `pandoc FILE -t gfm -o policy.md`", path)
	}
	return nil
}

func readUpTo(path string, limit int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	var text strings.Builder
	tooLarge := fault.Input("%s: the file is larger than the limit of %d MiB", path, limit>>20)
	if info, err := file.Stat(); err == nil && info.Size() > limit {
		return "", tooLarge
	} else if err == nil {
		text.Grow(int(info.Size()))
	}
	raw := &io.LimitedReader{R: file, N: limit + 1}
	if _, err = io.Copy(&text, transform.NewReader(raw, unicode.BOMOverride(transform.Nop))); raw.N == 0 {
		return "", tooLarge
	}
	return text.String(), err
}

// Exists reports whether anything is at path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Same reports whether two paths lead to one file or folder.
func Same(one, other string) bool {
	a, errA := os.Stat(one)
	b, errB := os.Stat(other)
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// LineAt returns the line number of a byte offset.
func (f File) LineAt(offset int) int {
	return 1 + strings.Count(f.Text[:min(max(offset, 0), len(f.Text))], "\n")
}

// Errorf returns an input error that points at a line.
func (f File) Errorf(line int, format string, args ...any) error {
	return fault.Input("%s:%d: "+format, append([]any{f.Path, line}, args...)...)
}
