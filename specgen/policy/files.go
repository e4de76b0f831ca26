package policy

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"specalign/internal/fault"
	"specalign/internal/textfile"
)

// reading returns how files with an extension are read, or nil if it is not one of a policy's.
func reading(extension string) func(*document) ([]block, error) {
	switch extension {
	case ".md", ".markdown", ".mdx", ".mdc", ".txt", ".text", ".prompt":
		return (*document).markdownFile
	case ".csv", ".tsv", ".tab":
		return (*document).sheet
	case ".json", ".jsonl", ".ndjson":
		return (*document).json
	case ".yaml", ".yml":
		return (*document).yaml
	}
	return nil
}

func (d *document) blocks() ([]block, error) {
	if read := reading(textfile.Extension(d.Path)); read != nil {
		return read(d)
	}
	return d.markdownFile()
}

// Read reads a policy from a file, or from the files under a folder in the order of their paths.
func Read(path string) (*Policy, error) {
	if isFolder(path) {
		return readFolder(path)
	}
	f, err := textfile.Read(path, textfile.Document)
	if err != nil {
		return nil, err
	}
	return Parse(f)
}

func readFolder(root string) (*Policy, error) {
	p, ids, met := &Policy{Path: root}, map[string]string{}, 0
	var texts []string
	size := 0
	var visit fs.WalkDirFunc
	entered := map[string]bool{}
	visit = func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(root, name)
		skipped := &document{name: name, policy: p}
		switch met++; {
		case err != nil:
			return fault.Input("%s: %w", path, err)
		case met > mostFiles:
			return fault.Input("%s: the folder has more than %d files, which is the limit; give the policy a folder of its own", root, mostFiles)
		case name == ".":
			return enterOnce(entered, path)
		case strings.HasPrefix(entry.Name(), "."), strings.HasPrefix(entry.Name(), "~$"), entry.Name() == "__MACOSX", textfile.Exists(filepath.Join(path, "run.db")) && entry.IsDir():
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		case entry.IsDir():
			return enterOnce(entered, path)
		case !textfile.Exists(path):
			return fault.Input("%s: this link leads nowhere, so its rules would be missing; mend it or remove it", path)
		case isFolder(path): // a link to one, which a walk follows only if it starts there
			return fs.WalkDir(os.DirFS(root), name, visit)
		case reading(textfile.Extension(name)) == nil && textfile.Unreadable(path) == nil, slices.Contains([]string{"config.json", "providers.json"}, name):
			skipped.setAside(0, "other file", name)
			return nil
		}
		f, err := textfile.Read(path, textfile.Document)
		if err != nil {
			return err
		}
		if size += len(f.Text); size > textfile.Document {
			return fault.Input("%s: the folder's files come to more than the limit of %d MiB", root, textfile.Document>>20)
		}
		texts = append(texts, strings.TrimRight(f.Text, "\n"))
		return p.add(f, name, ids)
	}
	if err := fs.WalkDir(os.DirFS(root), ".", visit); err != nil {
		return nil, err
	}
	p.Text = strings.Join(texts, "\n\n")
	return p, p.vet()
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// enterOnce skips a folder that links have led to before.
func enterOnce(entered map[string]bool, path string) error {
	target, err := filepath.Abs(path)
	if err == nil {
		target, err = filepath.EvalSymlinks(target)
	}
	if entered[target] {
		return fs.SkipDir
	}
	entered[target] = true
	return err
}
