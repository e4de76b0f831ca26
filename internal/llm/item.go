package llm

import (
	"context"
	"sync"
)

// Item is the account of one piece of work, such as an episode. It travels in the context.
type Item struct {
	// Retries is how many earlier runs this item failed in. For each, a question whose replies were
	// unusable is put afresh, while every reply that was usable still comes from the journal.
	Retries int
	// Topic is that of its requests, and Origin is the shard that it was first played in, if any.
	Topic, Origin string

	mu   sync.Mutex
	used Amount
	// millis is by job, and is nil unless the item is timed.
	millis map[string]int
}

type itemKey struct{}

// WithItem returns a context whose calls belong to an item.
func WithItem(ctx context.Context, item *Item) context.Context {
	return context.WithValue(ctx, itemKey{}, item)
}

func itemOf(ctx context.Context) *Item {
	if item, ok := ctx.Value(itemKey{}).(*Item); ok {
		return item
	}
	return &Item{}
}

// Used is what the item's replies cost, in whichever run they were paid for.
func (i *Item) Used() Amount {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.used.rounded()
}

func (i *Item) add(job string, reply Reply) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.used = i.used.Plus(reply.Usage.amount()); i.millis != nil {
		i.millis[job] += reply.Millis
	}
}

// Timed starts a new account within the context's item. Once its calls are done, the map holds the milliseconds that they took, by job.
func Timed(ctx context.Context) (context.Context, map[string]int) {
	outer := itemOf(ctx)
	lap := &Item{Retries: outer.Retries, Topic: outer.Topic, Origin: outer.Origin, millis: map[string]int{}}
	return WithItem(ctx, lap), lap.millis
}
