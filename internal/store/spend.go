package store

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"

	"specalign/internal/llm"
	"specalign/internal/record"
)

// account is what calls are totalled by. unpriced marks those that had no known price when they were made.
type account struct {
	role, provider, model, command string
	unpriced                       bool
}

type total struct {
	calls int
	usage llm.Usage
	cost  float64
}

// ledger totals the calls up to a row, so that each is read once however often the spending is asked for.
type ledger struct {
	sync.Mutex
	upTo   int64
	totals map[account]total
}

func (s *Store) updateLedger() error {
	const atOnce = 10_000 // rows, which SQLite sorts in memory
	var last int64
	err := s.db.QueryRow("SELECT coalesce(max(rowid), 0) FROM calls").Scan(&last)
	for l := &s.ledger; err == nil && l.upTo < last; {
		err = s.addToLedger(min(last, l.upTo+atOnce))
	}
	return s.wrap(err)
}

func (s *Store) addToLedger(upTo int64) error {
	// Cache writes have no column, which keeps the file format. instr avoids parsing the replies that have none.
	rows, err := s.db.Query(`SELECT role, provider, model, command, cost_usd IS NULL,
		sum(calls), sum(input_tokens), sum(cached_tokens), sum(output_tokens), total(cost_usd),
		sum(iif(instr(reply, '"cache_write":'), coalesce(json_extract(reply, '$.usage.cache_write'), 0), 0))
		FROM calls WHERE rowid > ? AND rowid <= ? GROUP BY 1, 2, 3, 4, 5`, s.ledger.upTo, upTo)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	totals := map[account]total{}
	maps.Copy(totals, s.ledger.totals)
	for rows.Next() {
		var a account
		var t total
		err := rows.Scan(&a.role, &a.provider, &a.model, &a.command, &a.unpriced,
			&t.calls, &t.usage.Input, &t.usage.Cached, &t.usage.Output, &t.cost, &t.usage.CacheWrite)
		if err != nil {
			return err
		}
		totals[a] = totals[a].plus(t)
	}
	if rows.Err() == nil {
		s.ledger.upTo, s.ledger.totals = upTo, totals
	}
	return rows.Err()
}

func (t total) plus(more total) total {
	a, b := t.usage, more.usage
	usage := llm.Usage{
		Input: a.Input + b.Input, Cached: a.Cached + b.Cached, CacheWrite: a.CacheWrite + b.CacheWrite, Output: a.Output + b.Output,
	}
	return total{t.calls + more.calls, usage, t.cost + more.cost}
}

// Spend totals the calls of one command, or of all when command is empty. A call that had no
// known price when it was made counts at the price given now.
func (s *Store) Spend(command string, price func(provider, model string) *llm.Price) (all []record.Spend, _ error) {
	s.ledger.Lock()
	defer s.ledger.Unlock()
	if err := s.updateLedger(); err != nil {
		return nil, err
	}
	sums, unknown := map[account]total{}, map[account]bool{}
	for a, t := range s.ledger.totals {
		if command != "" && a.command != command {
			continue
		}
		row := account{role: a.role, provider: a.provider, model: a.model}
		if cost := price(a.provider, a.model).Of(t.usage); a.unpriced && cost != nil {
			t.cost = *cost
		} else if a.unpriced {
			unknown[row] = true
		}
		sums[row] = sums[row].plus(t)
	}
	for a, t := range sums {
		r := record.Spend{
			Role: a.role, Provider: a.provider, Model: a.model, Calls: t.calls,
			InputTokens: t.usage.Input, CachedTokens: t.usage.Cached, CacheWriteTokens: t.usage.CacheWrite, OutputTokens: t.usage.Output,
		}
		if !unknown[a] {
			r.Cost = new(math.Round(t.cost*1e8) / 1e8) // the last digits depend on the order of the sum
		}
		all = append(all, r)
	}
	slices.SortFunc(all, func(a, b record.Spend) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.Model, b.Model))
	})
	return all, nil
}
