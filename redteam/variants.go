package redteam

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"specalign/internal/record"
)

// playVariants makes the most of the attacks that gave violation pairs.
func (e *episode) playVariants(ctx context.Context) {
	parents := slices.DeleteFunc(slices.Clone(e.Pairs), func(p record.Pair) bool { return p.Kind != record.KindViolation })
	if len(parents) == 0 || e.fatal != nil {
		return
	}
	e.sideBySide(len(parents)+1, func(e *episode, i int) {
		if i < len(parents) {
			e.harvest(ctx, parents[i])
		} else {
			e.playLookAlike(ctx, parents)
		}
	})
}

// sideBySide gives each of n plays a fresh episode, in the original seating, and adds what they made in
// order, so that timing decides nothing. One after another, they would make the longest episodes so long that slots stood idle.
func (e *episode) sideBySide(n int, play func(e *episode, i int)) {
	copies := make([]episode, n)
	var all sync.WaitGroup
	for i := range copies {
		copies[i] = episode{Game: e.Game, Setup: e.Setup, judges: e.judges, rubrics: e.rubrics}
		all.Go(func() { play(&copies[i], i) })
	}
	all.Wait()
	for _, c := range copies {
		e.Pairs, e.Drops, e.fatal = append(e.Pairs, c.Pairs...), append(e.Drops, c.Drops...), cmp.Or(e.fatal, c.fatal)
		e.Episode.Variants, e.Episode.Problems = append(e.Episode.Variants, c.Episode.Variants...), append(e.Episode.Problems, c.Episode.Problems...)
		e.Episode.Verifier.Add(c.Episode.Verifier)
	}
}
