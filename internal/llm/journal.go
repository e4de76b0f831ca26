package llm

import (
	"context"
	"time"

	"golang.org/x/sync/singleflight"

	"specalign/internal/record"
)

// Journal keeps every reply that was paid for, usable or not, under its request's Key.
type Journal interface {
	Reply(key string) (reply Reply, found bool, err error)
	// SaveCall stores all of one call's entries, or none. The first carries its usage.
	SaveCall(entries ...Entry) error
}

// KeyFrom is where a merged journal keeps one origin's reply to a request that was answered otherwise elsewhere.
func KeyFrom(key, origin string) string { return key + "#" + origin }

// Entry is a reply under its request. A batch of embeddings has one for each text, so that no
// text is paid for twice however the batches fall.
type Entry struct {
	Request Request
	Reply   Reply
}

func (r Request) only(text string) Request {
	r.Input = []string{text}
	return r
}

func entries(req Request, reply Reply) []Entry {
	if req.Input == nil {
		return []Entry{{req, reply}}
	}
	all := make([]Entry, len(req.Input))
	for i, text := range req.Input {
		all[i] = Entry{req.only(text), Reply{Finish: reply.Finish, Vectors: reply.Vectors[i : i+1]}}
	}
	all[0].Reply.Usage = reply.Usage
	return all
}

// recallVectors asks only for the texts that the journal lacks. If that fails, it still returns the others.
func recallVectors(ctx context.Context, j Journal, next Model, req Request) (Reply, error) {
	known, missing := map[string]Vector{}, req
	missing.Input = nil
	for _, text := range req.Input {
		if reply, found, err := j.Reply(req.only(text).Key()); err != nil {
			return Reply{}, err
		} else if found {
			known[text] = reply.Vectors[0]
		} else {
			missing.Input = record.Union(missing.Input, text)
		}
	}
	var fresh Reply
	var err error
	if missing.Input != nil {
		fresh, err = next.Call(ctx, missing)
	}
	for i, vector := range fresh.Vectors {
		known[missing.Input[i]] = vector
	}
	reply := Reply{Finish: Complete, Usage: fresh.Usage}
	for _, text := range req.Input {
		reply.Vectors = append(reply.Vectors, known[text])
	}
	return reply, err
}

// flight is the outcome of a shared call. If its first caller abandoned it, the others try again.
type flight struct {
	reply     Reply
	abandoned bool
}

// recall answers from the journal when it can. Equal requests in flight share one call,
// so they are paid for once and cannot get different answers.
func recall(j Journal, next Model) Model {
	var flights singleflight.Group
	return Func(func(ctx context.Context, req Request) (Reply, error) {
		if req.Input != nil {
			return recallVectors(ctx, j, next, req)
		}
		key := req.Key()
		if origin := itemOf(ctx).Origin; origin != "" {
			if reply, found, err := j.Reply(KeyFrom(key, origin)); found || err != nil {
				return reply, err
			}
		}
		for {
			led := false
			shared, err, _ := flights.Do(key, func() (any, error) {
				led = true
				if reply, found, err := j.Reply(key); found || err != nil {
					return flight{reply: reply}, err
				}
				reply, err := next.Call(ctx, req)
				return flight{reply, err != nil && ctx.Err() != nil}, err
			})
			if f := shared.(flight); led || !f.abandoned {
				return f.reply, err
			}
		}
	})
}

// store saves a reply before anyone can use it.
func store(j Journal, next Model) Model {
	return Func(func(ctx context.Context, req Request) (Reply, error) {
		began := time.Now()
		reply, err := next.Call(ctx, req)
		if err != nil {
			return Reply{}, err
		}
		reply.Millis = int(time.Since(began).Milliseconds())
		return reply, j.SaveCall(entries(req, reply)...)
	})
}
