package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"io/fs"
	"iter"
	"os"
	"strings"
	"unicode/utf8"

	json "github.com/goccy/go-json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"specalign/internal/fault"
)

// longestLine is in bytes. The file itself may be of any size.
const longestLine = 64 << 20

// Stream reads JSON Lines that each hold one noun, and has vet, if it is not nil, look at each. It ends at the first error.
func Stream[T any](path, noun string, vet func(T) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		f := File{Path: path}
		file, err := os.Open(path)
		if err != nil {
			yield(none, f.failure(0, err))
			return
		}
		defer func() { _ = file.Close() }()
		lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
		lines.Buffer(make([]byte, 64<<10), longestLine)
		number := 1
		for ; lines.Scan(); number++ {
			if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
				if row, err := decodeLine(f, number, line, noun, vet); !yield(row, err) || err != nil {
					return
				}
			}
		}
		if err := lines.Err(); err != nil {
			yield(none, f.failure(number, err))
		}
	}
}

func (f File) failure(line int, err error) error {
	if errors.Is(err, bufio.ErrTooLong) {
		return f.Errorf(line, "the line is longer than the limit of %d MiB", longestLine>>20)
	} else if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fault.Input("%s: %w", f.Path, err)
}

func decodeLine[T any](f File, number int, line []byte, noun string, vet func(T) error) (row T, _ error) {
	switch {
	case !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0:
		return row, f.Errorf(number, "this is not UTF-8 text")
	case line[0] != '{':
		return row, f.Errorf(number, "each line should hold one %s, as an object in { }", noun)
	case json.Unmarshal(line, &row) != nil:
		// JSON has the words for what is wrong, and counts lines from the start of its text.
		f.Text = strings.Repeat("\n", number-1) + string(line)
		if err := f.JSON(&row); err != nil {
			return row, err
		}
	}
	if vet != nil {
		if err := vet(row); err != nil {
			return row, f.Errorf(number, "%w", err)
		}
	}
	return row, nil
}

// Load reads a file of JSON that specalign wrote.
func Load(path string, into any) error {
	f, err := Read(path, Data)
	if err != nil {
		return err
	}
	return f.JSON(into)
}
