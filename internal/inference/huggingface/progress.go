package huggingface

import "context"

// Progress is told, often, how many bytes of a job are done. The last call of a job that
// succeeds has done == total; done falls if part of the job starts again. It may be nil.
type Progress func(label string, done, total int64)

// Meter counts the bytes of one job. It is for one goroutine at a time.
type Meter struct {
	ctx         context.Context
	progress    Progress
	label       string
	done, total int64
}

// Meter starts a job of total bytes.
func (p Progress) Meter(ctx context.Context, label string, total int64) *Meter {
	m := &Meter{ctx: ctx, progress: p, label: label, total: total}
	m.Add(0)
	return m
}

// Add counts n more bytes as done, or takes them back if n is negative.
func (m *Meter) Add(n int64) {
	m.done += n
	if m.progress != nil {
		m.progress(m.label, min(m.done, m.total), m.total)
	}
}

// Write counts p. It fails once the job's context ends, so a copy of gigabytes can be interrupted.
func (m *Meter) Write(p []byte) (int, error) {
	m.Add(int64(len(p)))
	return len(p), m.ctx.Err()
}
