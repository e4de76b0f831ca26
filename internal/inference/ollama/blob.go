package ollama

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/google/renameio/v2"

	"specalign/internal/derive"
	"specalign/internal/fault"
	"specalign/internal/inference/huggingface"
)

// rememberFrom is the size from which a file's hash is remembered. Smaller files are read every
// time, which costs little and notices even an edit that keeps the size and the time.
const rememberFrom = 16 << 20

var blobDigest = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// blob is one file of a model.
type blob struct {
	name, path string
	size       int64
	// stamp changes when the file does.
	stamp string
	// content, if set, is sent in place of the file.
	content []byte
	digest  string
}

func newBlob(dir, name string) (*blob, error) {
	path := filepath.Join(dir, name)
	info, err := os.Stat(path)
	if err != nil {
		return nil, fault.Input("%w", err)
	}
	if !info.Mode().IsRegular() {
		return nil, fault.Input("%s should be a file", path)
	}
	stamp := derive.Key(path, strconv.FormatInt(info.Size(), 10), strconv.FormatInt(info.ModTime().UnixNano(), 10))
	return &blob{name: name, path: path, size: info.Size(), stamp: stamp}, nil
}

func (b *blob) read(use func(content io.Reader) error) error {
	if b.content != nil {
		return use(bytes.NewReader(b.content))
	}
	file, err := os.Open(b.path)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(file)
}

func (b *blob) hash(meter io.Writer) error {
	return b.read(func(content io.Reader) error {
		h := sha256.New()
		_, err := io.Copy(io.MultiWriter(h, meter), content)
		b.digest = formatDigest(h)
		return err
	})
}

// formatDigest returns the name that Ollama gives the blob whose content was written to sha256Hash.
func formatDigest(sha256Hash hash.Hash) string {
	return fmt.Sprintf("sha256:%x", sha256Hash.Sum(nil))
}

// hashBlobs sets every digest. It reports progress only if it has large files to read.
func hashBlobs(ctx context.Context, blobs []*blob, label string, progress huggingface.Progress) error {
	cache, err := huggingface.CacheDir()
	if err != nil {
		return err
	}
	notes := filepath.Join(cache, "hashes")
	var unread []*blob
	for _, b := range blobs {
		if b.size < rememberFrom || b.content != nil {
			if err := b.hash(io.Discard); err != nil {
				return err
			}
		} else if note, _ := os.ReadFile(filepath.Join(notes, b.stamp)); blobDigest.Match(note) {
			b.digest = string(note)
		} else {
			unread = append(unread, b)
		}
	}
	if len(unread) == 0 {
		return nil
	}
	meter := progress.Meter(ctx, label, totalSize(unread))
	for _, b := range unread {
		if err := b.hash(meter); err != nil {
			return err
		}
		// With a read-only cache, the next run only has to read the file again.
		if os.MkdirAll(notes, 0o755) == nil {
			_ = renameio.WriteFile(filepath.Join(notes, b.stamp), []byte(b.digest), 0o644)
		}
	}
	return nil
}

func totalSize(blobs []*blob) (total int64) {
	for _, b := range blobs {
		total += b.size
	}
	return total
}
