// Package huggingface downloads a model's files from Hugging Face. The folder that it returns holds one
// revision, every file of it checked against the hub's hashes, and once it has returned a folder
// it does so again without the network. Several processes may ask for a model at once.
package huggingface

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"specalign/internal/fault"
)

// recordName is the listing of the revision that was last downloaded in full.
const recordName = "revision.json"

var (
	repoName         = regexp.MustCompile(`^\w[\w.-]{0,95}/\w[\w.-]{0,95}$`)
	quantizationName = regexp.MustCompile(`^[\w.-]{0,128}$`)
)

// CacheDir is the folder where specalign keeps what it can fetch or work out again.
// It may not exist yet. scripts/quickstart follows the same rule.
func CacheDir() (string, error) {
	if dir := os.Getenv("SPECALIGN_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fault.Input("no cache folder for models: %w; set SPECALIGN_CACHE to one", err)
	}
	return filepath.Join(dir, "specalign"), nil
}

// Download returns the path of the weights of repo, ORG/NAME: a directory with the files that Select picks, or the
// GGUF file that quantization selects. An interrupted download resumes. selectFiles says which format is used.
func Download(ctx context.Context, repo, quantization string, progress Progress) (string, error) {
	if !repoName.MatchString(repo) {
		return "", fault.Input("%q is not a Hugging Face model name; write ORG/NAME, as in HuggingFaceTB/SmolLM2-1.7B-Instruct", repo)
	}
	if !quantizationName.MatchString(quantization) {
		return "", fault.Input("%q is not a quantization; write hf:ORG/NAME:QUANTIZATION, as in hf:%s:q4_0", quantization, repo)
	}
	cache, err := CacheDir()
	if err != nil {
		return "", err
	}
	home := filepath.Join(cache, "models", repo)
	path, isCached := findCached(home, formatGGUFRecordName(quantization))
	if !isCached && isConvertibleTo(quantization) {
		path, isCached = findCached(home, recordName)
	}
	if isCached {
		return path, nil
	}
	c, err := newClient()
	if err != nil {
		return "", err
	}
	path, err = c.download(ctx, repo, quantization, home, progress)
	if err != nil {
		return "", fmt.Errorf("download %s: %w", repo, err)
	}
	return path, nil
}

func (c *client) download(ctx context.Context, repo, quantization, home string, progress Progress) (string, error) {
	// Listing comes first so that a mistyped name leaves nothing on disk.
	rev, err := c.list(ctx, repo, quantization)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(home, 0o755); err != nil {
		return "", err
	}
	meter := progress.Meter(ctx, "downloading "+repo, rev.size())
	lock := flock.New(filepath.Join(home, "lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return "", err
	}
	defer lock.Close()

	dir := filepath.Join(home, rev.Commit)
	for _, f := range rev.Files {
		if f.isIn(dir) {
			meter.Add(f.Size)
		} else if err := c.fetch(ctx, repo+"/resolve/"+rev.Commit, f, dir, meter); err != nil {
			return "", fmt.Errorf("%q: %w", f.Path, err)
		}
	}
	record, err := json.Marshal(rev)
	if err != nil {
		return "", err
	}
	name := recordName
	if rev.isGGUF() {
		name = formatGGUFRecordName(quantization)
	}
	return rev.locateWeights(home), renameio.WriteFile(filepath.Join(home, name), record, 0o644)
}

// formatGGUFRecordName is the equivalent of recordName for one GGUF file of a repository.
func formatGGUFRecordName(quantization string) string {
	return "revision.gguf-" + quantization + ".json"
}

// findCached returns the path of the weights that the record lists, if all of its files are present.
func findCached(home, name string) (path string, isCached bool) {
	var rev revision
	record, err := os.ReadFile(filepath.Join(home, name))
	if errors.Join(err, json.Unmarshal(record, &rev)) != nil || len(rev.Files) == 0 {
		return "", false
	}
	directory := filepath.Join(home, rev.Commit)
	return rev.locateWeights(home), !slices.ContainsFunc(rev.Files, func(f file) bool { return !f.isIn(directory) })
}
