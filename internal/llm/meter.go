package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"specalign/internal/fault"
)

// Price is in dollars per million tokens. CachedInput and CacheWrite default to Input.
type Price struct {
	Input       float64  `json:"input"`
	CachedInput *float64 `json:"cached_input,omitempty"`
	CacheWrite  *float64 `json:"cache_write,omitempty"`
	Output      float64  `json:"output"`
}

// Of returns the cost of some usage, or nil for an unknown price.
func (p *Price) Of(u Usage) *float64 {
	if p == nil {
		return nil
	}
	inputCost := float64(u.Input-u.Cached-u.CacheWrite) * p.Input
	cacheCost := float64(u.Cached)**cmp.Or(p.CachedInput, &p.Input) + float64(u.CacheWrite)**cmp.Or(p.CacheWrite, &p.Input)
	return new((inputCost + cacheCost + float64(u.Output)*p.Output) / 1e6)
}

// Amount is dollars and tokens.
type Amount struct {
	USD    float64 `json:"usd"`
	Tokens int     `json:"tokens"`
}

// Plus adds.
func (a Amount) Plus(b Amount) Amount { return Amount{a.USD + b.USD, a.Tokens + b.Tokens} }

// Times scales.
func (a Amount) Times(n float64) Amount { return Amount{a.USD * n, int(float64(a.Tokens) * n)} }

// rounded drops the last digits, which depend on the order of a sum.
func (a Amount) rounded() Amount { return Amount{math.Round(a.USD*1e10) / 1e10, a.Tokens} }

func (u Usage) amount() Amount {
	a := Amount{Tokens: u.Input + u.Output}
	if u.Cost != nil {
		a.USD = *u.Cost
	}
	return a
}

// Budget is a limit, and what earlier runs used of it. A zero field of Limit is no limit.
type Budget struct {
	Limit, Spent Amount
	// Unknown is the most that calls can have cost whose replies were lost, to a timeout or a kill.
	Unknown Amount
	// SaveUnknown is given what Unknown would be if the process were killed now.
	SaveUnknown func(Amount) error
}

// Meter prices calls and keeps them within a budget, by reserving the most that each can cost before it is sent.
type Meter struct {
	price func(provider, model string) *Price

	mu       sync.Mutex
	settled  sync.Cond
	budget   Budget
	reserved Amount
	inFlight int
	// beyond covers the tokens that replies have been billed past their cap, as some servers do for thinking.
	beyond atomic.Int64
}

// NewMeter returns a meter. price gives nil for a model whose price is unknown.
func NewMeter(price func(provider, model string) *Price, budget Budget) *Meter {
	m := &Meter{price: price, budget: budget}
	m.settled.L = &m.mu
	return m
}

// Spent is the total so far, earlier runs included.
func (m *Meter) Spent() Amount {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.budget.Spent
}

// Unknown is the most that calls can have cost whose replies were lost.
func (m *Meter) Unknown() Amount {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.budget.Unknown
}

// Affords reports whether the budget has room for an amount.
func (m *Meter) Affords(a Amount) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.budget.refuse(a) == nil
}

func (b Budget) refuse(more Amount) error {
	need, lost := b.Spent.Plus(b.Unknown).Plus(more), ""
	switch {
	case b.Limit.USD > 0 && need.USD > b.Limit.USD:
		if b.Unknown.USD > 0 {
			lost = fmt.Sprintf(", and up to $%.4f on calls whose replies were lost", b.Unknown.USD)
		}
		return fault.Stopped("the budget of $%g allows no further call ($%.4f spent%s); raise --budget to go on", b.Limit.USD, b.Spent.USD, lost)
	case b.Limit.Tokens > 0 && need.Tokens > b.Limit.Tokens:
		if b.Unknown.Tokens > 0 {
			lost = fmt.Sprintf(", and up to %d on calls whose replies were lost", b.Unknown.Tokens)
		}
		return fault.Stopped("the budget of %d tokens allows no further call (%d spent%s); raise budget.max_tokens to go on", b.Limit.Tokens, b.Spent.Tokens, lost)
	}
	return nil
}

// priced puts its cost on a reply, before the reply is stored.
func (m *Meter) priced(next Model) Model {
	return Func(func(ctx context.Context, req Request) (Reply, error) {
		reply, err := next.Call(ctx, req)
		reply.Usage.Cost = m.price(req.Provider, req.Name).Of(reply.Usage)
		return reply, err
	})
}

// guard holds a call's reservation until its reply is stored, so that no kill can leave it uncounted.
func (m *Meter) guard(next Model) Model {
	return Func(func(ctx context.Context, req Request) (Reply, error) {
		worst := Usage{Input: req.Bytes(), Output: req.MaxTokens + int(m.beyond.Load())}
		price := m.price(req.Provider, req.Name)
		if price != nil && price.CacheWrite != nil && *price.CacheWrite > price.Input {
			worst.CacheWrite = worst.Input
		}
		worst.Cost = price.Of(worst)
		if err := m.reserve(ctx, worst.amount()); err != nil {
			return Reply{}, err
		}
		reply, err := next.Call(ctx, req)
		if reply.Usage.Output > worst.Output {
			m.beyond.Add(int64(reply.Usage.Output - worst.Output))
		}
		e, failed := errors.AsType[*Error](err)
		lost := failed && e.MayBeBilled || err != nil && reply.Finish != "" // the second is a reply that could not be stored
		if saveErr := m.settle(worst.amount(), reply.Usage.amount(), lost); saveErr != nil && !Fatal(err) {
			err = saveErr
		}
		return reply, err
	})
}

func (m *Meter) reserve(ctx context.Context, most Amount) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for ; ctx.Err() == nil; m.settled.Wait() {
		refusal := m.budget.refuse(m.reserved.Plus(most))
		if refusal == nil {
			if err := m.save(most); err != nil {
				return err
			}
			m.reserved, m.inFlight = m.reserved.Plus(most), m.inFlight+1
			return nil
		}
		if m.inFlight == 0 { // otherwise those calls will cost less than they reserved
			return refusal
		}
	}
	return context.Cause(ctx)
}

func (m *Meter) settle(reserved, cost Amount, lost bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.settled.Broadcast()
	if m.reserved, m.inFlight = m.reserved.Plus(reserved.Times(-1)), m.inFlight-1; m.inFlight == 0 {
		m.reserved = Amount{}
	}
	if lost {
		m.budget.Unknown = m.budget.Unknown.Plus(reserved)
	} else {
		m.budget.Spent = m.budget.Spent.Plus(cost)
	}
	if lost && m.budget.Limit == (Amount{}) && m.budget.SaveUnknown != nil { // a later run may have a budget
		return m.budget.SaveUnknown(m.budget.Unknown)
	}
	return m.save(Amount{})
}

// save costs two writes a call, so without a budget the calls in flight go unrecorded.
func (m *Meter) save(more Amount) error {
	if m.budget.Limit == (Amount{}) || m.budget.SaveUnknown == nil {
		return nil
	}
	return m.budget.SaveUnknown(m.budget.Unknown.Plus(m.reserved).Plus(more))
}
