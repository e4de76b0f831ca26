// Package ui is everything that specalign shows in a terminal. Text from files and models is
// stripped of control characters on its way out, so it can never drive the terminal.
package ui

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"specalign/internal/words"
)

// Console writes results to one stream, and progress and logs to another. It is safe for concurrent use.
type Console struct {
	out, err *os.File
	level    slog.Level

	mu sync.Mutex
	// trees says that each episode is shown.
	trees bool
	job   *job
}

// New returns a console. level is global.log_level.
func New(out, err *os.File, level string) *Console {
	levels := map[string]slog.Level{"DEBUG": slog.LevelDebug, "WARN": slog.LevelWarn, "WARNING": slog.LevelWarn, "ERROR": slog.LevelError, "CRITICAL": slog.LevelError}
	return &Console{out: out, err: err, level: levels[level], trees: level == "DEBUG"}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" }

// style is an ANSI attribute.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

// page is text being laid out for one stream.
type page struct {
	strings.Builder
	colour bool
}

func newPage(f *os.File) *page { return &page{colour: isTerminal(f) && os.Getenv("NO_COLOR") == ""} }

// add is the only way onto a page, so everything on it is Safe.
func (p *page) add(s style, format string, args ...any) *page {
	text := words.Safe(fmt.Sprintf(format, args...))
	if p.colour && s != plain {
		body := strings.TrimRight(text, "\n")
		text = "\x1b[" + string(s) + "m" + body + "\x1b[0m" + text[len(body):]
	}
	p.WriteString(text)
	return p
}

// show writes to the log stream, above the progress bar if there is one.
func (c *Console) show(level slog.Level, p *page) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var w io.Writer = c.err
	if c.job != nil && c.job.bars != nil {
		w = c.job.bars
	}
	if level >= c.level {
		_, _ = io.WriteString(w, p.String()) // with no terminal left to tell, the run goes on
	}
}

// Log returns a logger that shows each message as a sentence.
func (c *Console) Log() *slog.Logger { return slog.New(handler{c}) }

type handler struct{ *Console }

func (h handler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }
func (h handler) WithAttrs([]slog.Attr) slog.Handler               { return h }
func (h handler) WithGroup(string) slog.Handler                    { return h }

func (h handler) Handle(_ context.Context, r slog.Record) error {
	p := newPage(h.err)
	if r.Level >= slog.LevelWarn {
		p.add(yellow, "Warning: ")
	}
	h.show(r.Level, p.add(plain, "%s\n", r.Message))
	return nil
}
