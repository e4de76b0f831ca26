package pipeline

import (
	"context"
	"time"
)

// glance is how often a conveyor looks whether more may start.
const glance = 20 * time.Millisecond

// conveyor plays items side by side and collects them in order. Its functions are called on the goroutine that runs it.
type conveyor[T any] struct {
	mayStart func() bool
	// start returns an item that is done already, or else its play, which gets a goroutine of its own.
	start   func(ctx context.Context, i int) (done T, play func() (T, error), err error)
	collect func(i int, item T) error
	// waiting, if it is not nil, is called at each glance.
	waiting func()

	started, running int
	// early holds the items that wait for one before them.
	early map[int]T
}

// convey goes on until n items have been collected. It returns the first cause to stop, once every item in play has come back.
func (c *conveyor[T]) convey(ctx context.Context, n int) error {
	type outcome struct {
		i    int
		item T
		err  error
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ticks := time.NewTicker(glance)
	defer ticks.Stop()
	back := make(chan outcome)
	c.early = map[int]T{}
	for next, collecting := c.started, true; ; {
		switch item, ready := c.early[next]; {
		case ready && collecting:
			delete(c.early, next)
			if err := c.collect(next, item); err != nil {
				collecting = false
				stop(err)
			}
			next++
		case ctx.Err() == nil && c.started < n && c.mayStart():
			i := c.started
			if done, play, err := c.start(ctx, i); err != nil {
				stop(err)
			} else if c.started++; play == nil {
				c.early[i] = done
			} else {
				c.running++
				go func() {
					item, err := play()
					back <- outcome{i, item, err}
				}()
			}
		case c.running > 0:
			select {
			case o := <-back:
				if c.running--; o.err != nil {
					stop(o.err)
				} else {
					c.early[o.i] = o.item
				}
			case <-ticks.C:
				if c.waiting != nil {
					c.waiting()
				}
			}
		case next == n && collecting:
			return nil
		default:
			return context.Cause(ctx)
		}
	}
}

// inOrder conveys n items, as many at once as width says just then.
func inOrder[T any](ctx context.Context, n int, width func() int, play func(ctx context.Context, i int) (T, error), collect func(i int, item T) error) error {
	// mostEarly bounds the items that wait in memory for a slow one.
	const mostEarly = 1024
	c := &conveyor[T]{collect: collect, start: func(ctx context.Context, i int) (none T, _ func() (T, error), _ error) {
		return none, func() (T, error) { return play(ctx, i) }, nil
	}}
	c.mayStart = func() bool { return len(c.early) < mostEarly && c.running < max(1, width()) }
	return c.convey(ctx, n)
}
