package store

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"specalign/internal/llm"
	"specalign/internal/record"
)

func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
}

// The provider here never gives the same answer twice. Through the journal, each question must
// still have one answer for good and be paid for once, whatever the order, overlap and restarts.
func TestJournalProperties(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, _ := os.MkdirTemp(root, "")
		var mu sync.Mutex
		paid, answers, calls := map[string]int{}, map[string]string{}, 0
		provider := llm.Func(func(_ context.Context, req llm.Request) (llm.Reply, error) {
			mu.Lock()
			defer mu.Unlock()
			calls++
			reply := llm.Reply{Text: fmt.Sprint(calls), Finish: llm.Complete, Usage: llm.Usage{Input: 1}}
			for _, text := range req.Input {
				paid[text]++
				reply.Vectors = append(reply.Vectors, llm.Vector{float32(calls), float32(len(text))})
			}
			if req.Input == nil {
				paid[req.Key()]++
			}
			return reply, nil
		})
		agree := func(question string, answer any, err error) {
			mu.Lock()
			defer mu.Unlock()
			if first, asked := answers[question]; err != nil || asked && first != fmt.Sprint(answer) || paid[question] != 1 {
				t.Errorf("%s: got %v, %v after %s, and paid %d times", question, answer, err, first, paid[question])
			}
			answers[question] = fmt.Sprint(answer)
		}
		for range rapid.IntRange(1, 3).Draw(t, "runs") {
			s, err := Open(filepath.Join(dir, "run.db"), "run")
			if err != nil {
				t.Fatal(err)
			}
			m := llm.Stack{
				Journal: s, Meter: llm.NewMeter(func(string, string) *llm.Price { return nil }, llm.Budget{}), Log: slog.New(slog.DiscardHandler),
				Endpoints: map[string]llm.Endpoint{"": {Model: provider, Limiter: llm.NewLimiter(llm.Limits{})}},
			}.Model()
			var together sync.WaitGroup
			for _, n := range rapid.SliceOfN(rapid.IntRange(0, 11), 1, 16).Draw(t, "questions") {
				req := llm.Request{Target: llm.Target{Name: fmt.Sprint(n % 2)}, Sample: n % 3, Messages: record.Conversation{}.With(record.User, fmt.Sprint(n/6))}
				together.Go(func() {
					reply, err := m.Call(context.Background(), req)
					agree(req.Key(), reply.Text, err)
				})
			}
			texts := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "bb", "ccc", "dddd"}), 1, 5).Draw(t, "texts")
			vectors, err := llm.Role{Model: m}.Embed(context.Background(), texts)
			for i, text := range texts {
				agree(text, vectors[i], err)
			}
			together.Wait()
			rows, err := s.Spend("", noPrice)
			if total := record.Sum(rows); err != nil || total.Calls != calls || total.Tokens != calls || s.Close() != nil {
				t.Fatalf("the journal counts %+v for %d calls, %v", total, calls, err)
			}
		}
	})
}
