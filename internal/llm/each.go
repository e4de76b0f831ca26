package llm

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// Each does n jobs side by side, and returns the failures of those that got no usable answer.
// A failure that running again could cure ends them all, so that it leaves no gap in a file.
// progress is called from the caller's goroutine.
func Each(ctx context.Context, n int, progress func(done, total int), job func(ctx context.Context, i int) error) (unusable []error, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(MostSlots)
	failures, finished := make([]error, n), make(chan struct{}, n)
	go func() {
		for i := 0; i < n && ctx.Err() == nil; i++ {
			group.Go(func() error {
				failures[i] = job(ctx, i)
				if Fatal(failures[i]) || ClassOf(failures[i]) == Transient {
					return failures[i]
				}
				finished <- struct{}{}
				return nil
			})
		}
		stopped := context.Cause(ctx)
		if err = group.Wait(); err == nil {
			err = stopped
		}
		close(finished)
	}()
	done := 0
	for range finished {
		done++
		progress(done, n)
	}
	for _, failure := range failures {
		if failure != nil {
			unusable = append(unusable, failure)
		}
	}
	return unusable, err
}
