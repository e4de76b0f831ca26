package llm

import (
	"cmp"
	"context"
	"slices"

	"specalign/internal/words"
)

// Embed returns one unit vector for each text. With an error, those that could not be had are nil.
// Only a text's start is embedded, which every embedding model has room for.
func (r Role) Embed(ctx context.Context, texts []string) (vectors []Vector, err error) {
	const longest = 1500
	const batch = 64 // some providers take no more than 100 texts a call
	for some := range slices.Chunk(texts, batch) {
		req := Request{Target: r.Target, Role: r.Job}
		for _, text := range some {
			req.Input = append(req.Input, cmp.Or(words.Clip(text, longest), "(blank)")) // an empty text fails the whole call
		}
		more, failure := r.embed(ctx, req)
		vectors, err = append(vectors, more...), worse(err, failure)
	}
	return vectors, err
}

// embed halves a batch that is refused, since providers' caps differ and one bad text fails the rest.
func (r Role) embed(ctx context.Context, req Request) ([]Vector, error) {
	reply, err := r.Model.Call(ctx, req)
	if class := ClassOf(err); class != TooLarge && class != Rejected || len(req.Input) == 1 {
		return append(reply.Vectors, make([]Vector, len(req.Input)-len(reply.Vectors))...), err
	}
	first, second := req, req
	first.Input, second.Input = req.Input[:len(req.Input)/2], req.Input[len(req.Input)/2:]
	a, errA := r.embed(ctx, first)
	b, errB := r.embed(ctx, second)
	return append(a, b...), worse(errA, errB)
}

func worse(a, b error) error {
	if a == nil || Fatal(b) && !Fatal(a) {
		return b
	}
	return a
}
