package huggingface

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"hash"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"specalign/internal/inference"
)

// revision is the files to fetch from one commit.
type revision struct {
	Commit string `json:"sha"`
	Files  []file `json:"files"`
}

// file is an entry of the hub's tree listing.
type file struct {
	Type string `json:"type"`
	Path string `json:"path"`
	Size int64  `json:"size"`
	// Object is git's id, which for a large file covers only the pointer to it.
	Object string `json:"oid"`
	Large  struct {
		SHA256 string `json:"oid"`
	} `json:"lfs,omitzero"`
}

// maxPages ends a listing whose pages go round in a circle. A page holds up to 1,000 files.
const maxPages = 100

var commitID = regexp.MustCompile(`^[0-9a-f]{40,64}$`)

// list pins the main branch to a commit, so that a push during the download cannot mix two models.
func (c *client) list(ctx context.Context, repo, quantization string) (revision, error) {
	var head struct{ SHA string }
	if _, err := c.getJSON(ctx, c.endpoint.JoinPath("api/models", repo), &head); err != nil {
		return revision{}, err
	}
	if !commitID.MatchString(head.SHA) {
		return revision{}, fmt.Errorf("%s gave %.80q as the revision, which is not a commit id; check HF_ENDPOINT", c.endpoint.Host, head.SHA)
	}
	files, err := c.tree(ctx, repo, head.SHA)
	if err != nil {
		return revision{}, err
	}
	paths, err := selectFiles(slices.Sorted(maps.Keys(files)), quantization)
	if err != nil {
		return revision{}, err
	}
	rev := revision{Commit: head.SHA}
	for _, p := range paths {
		rev.Files = append(rev.Files, files[p])
	}
	return rev, nil
}

func (r revision) isGGUF() bool {
	return inference.IsGGUF(r.Files[0].Path)
}

// locateWeights returns the revision's GGUF file, or else its directory.
func (r revision) locateWeights(home string) string {
	if r.isGGUF() {
		return filepath.Join(home, r.Commit, r.Files[0].Path)
	}
	return filepath.Join(home, r.Commit)
}

func (c *client) tree(ctx context.Context, repo, commit string) (map[string]file, error) {
	files := map[string]file{}
	next := c.endpoint.JoinPath("api/models", repo, "tree", commit)
	next.RawQuery = "recursive=true"
	for range maxPages {
		var page []file
		var err error
		if next, err = c.getJSON(ctx, next, &page); err != nil {
			return nil, err
		}
		for _, f := range page {
			if !filepath.IsLocal(f.Path) {
				return nil, fmt.Errorf("%s lists %.200q, which is outside the model's folder; nothing was downloaded", c.endpoint.Host, f.Path)
			}
			if f.Type == "file" {
				files[f.Path] = f
			}
		}
		if next == nil {
			return files, nil
		}
	}
	return nil, fmt.Errorf("the list of files goes on for more than %d pages", maxPages)
}

func (r revision) size() (total int64) {
	for _, f := range r.Files {
		total += f.Size
	}
	return total
}

// isIn does not read the file, because a file gets its name only after its hash was checked.
func (f file) isIn(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, f.Path))
	return err == nil && info.Size() == f.Size
}

// checksum returns a hash to feed the content to, and the sum that it must reach, in hex.
func (f file) checksum() (h hash.Hash, want string) {
	if f.Large.SHA256 != "" {
		return sha256.New(), f.Large.SHA256
	}
	h = sha1.New()
	h.Write(fmt.Appendf(nil, "blob %d\x00", f.Size))
	return h, f.Object
}
