package ui

import (
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"specalign/internal/stats"
	"specalign/internal/words"
)

// lineEvery is how often a job gets a line of progress when there is no terminal for a bar.
const lineEvery = 10 * time.Second

// job is the work whose progress is on show.
type job struct {
	began, lastLine time.Time
	latest          atomic.Pointer[stats.Progress]
	bars            *mpb.Progress
	bar             *mpb.Bar
}

// Progress shows a bar, or now and then a plain line.
func (c *Console) Progress(p stats.Progress) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.job != nil && c.job.latest.Load().Label != p.Label {
		c.endJob()
	}
	if c.level > slog.LevelInfo || c.job == nil && p.Done == p.Total && p.Pairs == nil {
		return
	}
	if c.job == nil {
		c.job = c.startJob(p)
	}
	c.job.latest.Store(&p)
	switch {
	case p.Done == p.Total && p.Pairs == nil: // episodes go on to be collected after the last comes back
		c.endJob()
	case c.job.bar != nil:
		c.job.bar.SetCurrent(int64(1000 * share(p)))
	case time.Since(c.job.lastLine) >= lineEvery:
		c.job.lastLine = time.Now()
		_, _ = fmt.Fprintln(c.err, c.job.line())
	}
}

func (c *Console) startJob(p stats.Progress) *job {
	j := &job{began: time.Now(), lastLine: time.Now()}
	j.latest.Store(&p)
	if isTerminal(c.err) {
		j.bars = mpb.New(mpb.WithOutput(c.err), mpb.WithWidth(22))
		// A bar that starts with no total is not ended by reaching it.
		j.bar = j.bars.New(0, mpb.BarStyle().Lbound("").Filler("█").Tip("█").Padding("░").Rbound(""),
			mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return j.line() })))
		j.bar.SetTotal(1000, false)
	}
	return j
}

// Close ends the progress display. Results can be shown after it.
func (c *Console) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endJob()
}

func (c *Console) endJob() {
	if c.job == nil {
		return
	}
	if c.job.bar != nil {
		c.job.bar.Abort(true)
		c.job.bars.Wait()
	}
	if p := c.job.latest.Load(); p.Done == p.Total || time.Since(c.job.began) > 3*time.Second { // not for one that failed at once
		_, _ = fmt.Fprintln(c.err, c.job.line())
	}
	c.job = nil
}

// share is how much of a job is done, by its items or by its target, whichever ends it sooner.
func share(p stats.Progress) float64 {
	done := float64(p.Done) / float64(max(1, p.Total))
	if p.TargetPairs > 0 {
		return max(done, float64(*p.Pairs)/float64(p.TargetPairs))
	}
	return done
}

func (j *job) line() string {
	p := *j.latest.Load()
	elapsed, worked := time.Since(j.began), float64(p.Done-p.Free)
	parts := []string{fmt.Sprintf("%s %d/%d", p.Label, p.Done, p.Total)}
	rate := fmt.Sprintf("%s/min", humanize.CommafWithDigits(worked/elapsed.Minutes(), 1))
	if p.Bytes {
		parts[0] = fmt.Sprintf("%s %s/%s", p.Label, humanize.Bytes(uint64(p.Done)), humanize.Bytes(uint64(p.Total)))
		rate = humanize.Bytes(uint64(worked/elapsed.Seconds())) + "/s"
	}
	timed := worked > 0 && elapsed > time.Second
	if timed {
		parts = append(parts, rate)
	}
	if p.TargetPairs > 0 {
		parts = append(parts, fmt.Sprintf("%d/%d pairs", *p.Pairs, p.TargetPairs))
	} else if p.Pairs != nil {
		parts = append(parts, count(*p.Pairs, "pair"))
	}
	if p.Cost != nil {
		parts = append(parts, dollars(*p.Cost))
	}
	if done := share(p); timed && done < 1 {
		left := time.Duration(float64(elapsed) / worked * float64(p.Done) * (1 - done) / done)
		parts = append(parts, left.Round(time.Second).String()+" left")
	}
	return words.Safe(strings.Join(parts, ", "))
}
