package ollama

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const (
	maxLog    = 8 << 20
	tailLines = 8
)

// serverLog is where a private server writes. Servers that run at once share the file.
type serverLog struct {
	path string
	// from is where this server's output begins.
	from int64
}

// openLog opens the log for appending, and empties it first if it has grown large.
func openLog(cache string) (*os.File, serverLog, error) {
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return nil, serverLog{}, fmt.Errorf("%w; set SPECALIGN_CACHE to a folder that you can write to", err)
	}
	l := serverLog{path: filepath.Join(cache, "ollama.log")}
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if info, err := os.Stat(l.path); err == nil && info.Size() <= maxLog {
		l.from = info.Size()
	} else if err == nil {
		flags |= os.O_TRUNC
	}
	// Ollama logs its settings, and a proxy's URL may hold a password.
	out, err := os.OpenFile(l.path, flags, 0o600)
	return out, l, err
}

// tail returns the last lines that this server wrote.
func (l serverLog) tail() string {
	file, err := os.Open(l.path)
	if err != nil {
		return err.Error()
	}
	defer file.Close()
	text, err := io.ReadAll(io.NewSectionReader(file, l.from, maxLog))
	if err != nil {
		return err.Error()
	}
	var lines []string
	for line := range strings.Lines(printable(string(text))) {
		if !strings.Contains(line, `msg="server config"`) { // the settings
			lines = append(lines, fmt.Sprintf("  %.300s", strings.TrimSpace(line)))
		}
	}
	return cmp.Or(strings.Join(lines[max(0, len(lines)-tailLines):], "\n"), "  (nothing)")
}
