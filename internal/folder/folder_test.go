package folder

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"specalign/internal/fault"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Folder {
	t.Helper()
	f, err := Open(dir)
	must(t, err)
	t.Cleanup(func() { must(t, f.Close()) })
	return f
}

type files = map[string]string

// wantFiles compares everything but the lock. It calls this process's folder of copies "old".
func wantFiles(t *testing.T, f *Folder, want files) {
	t.Helper()
	got := files{}
	must(t, fs.WalkDir(os.DirFS(f.dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || name == ".lock" {
			return err
		}
		content, err := os.ReadFile(f.Path(name))
		if rest, copied := strings.CutPrefix(f.Path(name), f.Previous); copied && strings.HasPrefix(name, "previous/") {
			name = "old" + rest
		}
		got[name] = string(content)
		return err
	}))
	if !maps.Equal(got, want) {
		t.Errorf("got %.40q, want %.40q", got, want)
	}
}

func TestOneHolderAtATime(t *testing.T) {
	dir := t.TempDir() + "/new/run"
	first := open(t, dir)
	if _, err := Open(dir); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), "another specalign") {
		t.Errorf("got %v", err)
	}
	must(t, first.Close(), os.Mkdir(first.Path(scratch), 0o755), os.WriteFile(first.Path(scratch+"/left by a kill"), nil, 0o644))
	second := open(t, dir)
	must(t, first.Close(), second.Write("a", []byte("1")))
	wantFiles(t, second, files{"a": "1"})
}

func TestContentIsNeverLost(t *testing.T) {
	const remove = "(remove)"
	long := strings.Repeat("x", 100<<10)
	for _, tc := range []struct {
		steps []string
		want  files
	}{
		{[]string{"1", "1", "12"}, files{"d/a": "12"}},
		{[]string{"12", "1"}, files{"d/a": "1", "old/d/a": "12"}},
		{[]string{long + "1", long + "2"}, files{"d/a": long + "2", "old/d/a": long + "1"}},
		{[]string{"1", "2", "3"}, files{"d/a": "3", "old/d/a": "1", "old/d/a.2": "2"}},
		{[]string{remove, "1", remove}, files{"old/d/a": "1"}},
	} {
		f := open(t, t.TempDir())
		for _, step := range tc.steps {
			if step == remove {
				must(t, f.Remove("d/a"))
			} else {
				must(t, f.Write("d/a", []byte(step)))
			}
		}
		wantFiles(t, f, tc.want)
	}
}

func TestDiscardedDraftChangesNothing(t *testing.T) {
	f := open(t, t.TempDir())
	d, err := f.Draft("a")
	must(t, err, f.Write("a", []byte("1")))
	d.Add(make([]byte, 1<<16))
	d.Discard()
	wantFiles(t, f, files{"a": "1"})
}

func TestStream(t *testing.T) {
	longAgo := time.Unix(1e9, 0)
	for _, tc := range []struct {
		old, now string
		copied   bool
	}{
		{"1\n2\n", "1\n2\n", false},
		{"1\n", "1\n2\n", false},
		{"1\n2", "1\n22\n", false}, // a line torn by a kill
		{"1\n2\n3\n", "1\nx\n3\n", true},
		{"1\n2\n", "1\n", true},
	} {
		f := open(t, t.TempDir())
		s, err := f.Stream("d/a")
		must(t, err, os.WriteFile(f.Path("d/a"), []byte(tc.old), 0o644), os.Chtimes(f.Path("d/a"), longAgo, longAgo))
		must(t, s.Close())
		before, err := os.Stat(f.Path("d/a"))
		must(t, err)
		s, err = f.Stream("d/a")
		must(t, err)
		for line := range strings.Lines(tc.now) {
			must(t, s.Add([]byte(line)))
		}
		must(t, s.Trim(), s.Close())
		want := files{"d/a": tc.now}
		if tc.copied {
			want["old/d/a"] = tc.old
		}
		wantFiles(t, f, want)
		after, err := os.Stat(f.Path("d/a"))
		if err != nil || !os.SameFile(before, after) || after.ModTime().Equal(longAgo) != (tc.old == tc.now) {
			t.Errorf("%q to %q: the file must be written in place, and only if it differs (%v)", tc.old, tc.now, err)
		}
	}
}
