package policy

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestLinkedFoldersAreReadOnce(t *testing.T) {
	root, elsewhere := t.TempDir(), t.TempDir()
	if err := errors.Join(
		os.WriteFile(filepath.Join(root, "own.md"), []byte("- Never lie.\n"), 0o644),
		os.WriteFile(filepath.Join(elsewhere, "legal.md"), []byte("- Never promise a refund.\n"), 0o644),
		os.Symlink(elsewhere, filepath.Join(root, "shared")), os.Symlink(elsewhere, filepath.Join(root, "twice")), os.Symlink(root, filepath.Join(elsewhere, "back")),
	); err != nil {
		t.Fatal(err)
	}
	p, err := Read(root)
	if err != nil {
		t.Fatal(err)
	}
	if rules, _ := p.ByStructure(nil); !slices.Equal(rules.Texts(), []string{"Never lie.", "Never promise a refund."}) {
		t.Errorf("got %q", rules.Texts())
	}
	if err := os.RemoveAll(elsewhere); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(root); err == nil || !strings.Contains(err.Error(), "shared: this link leads nowhere") {
		t.Errorf("got %v", err)
	}
}
