package llm

import (
	"math"
	"slices"
	"time"
)

const (
	// creep is the share of a step that each call adds to the rate. Each objection takes a step away,
	// so at a steady limit this is also about the share of calls that are throttled.
	creep = 0.004
	// slowest is one call a minute.
	slowest = 1.0 / 60
	// catchUp is how far behind its schedule the pace may fall and still make the calls up.
	catchUp = 20 * time.Millisecond
	// remembered is how many accepted calls a rate is first guessed from.
	remembered = 20
)

// pace spaces calls at the rate that a provider has been found to accept. It has none until the provider first objects.
type pace struct {
	// rate is in calls a second.
	rate            float64
	next, heldUntil time.Time
	// accepted holds when the latest calls were sent, less those that were throttled.
	accepted []time.Time
	// lastGood is the accepted call that came before the latest refusal, and calm counts the calls sent since that.
	lastGood time.Time
	calm     int
	// mark is a moment when the provider had no room, and sinceMark counts the calls accepted after it.
	mark      time.Time
	sinceMark int
}

func (p *pace) wait(now time.Time) time.Duration { return max(p.next.Sub(now), p.heldUntil.Sub(now)) }

func (p *pace) sent(now time.Time) {
	p.accepted, p.sinceMark = append(p.accepted, now), p.sinceMark+1
	for len(p.accepted) > remembered && now.Sub(p.accepted[0]) > time.Second {
		p.accepted = p.accepted[1:]
	}
	if p.rate == 0 {
		return
	}
	// Only a rate that holds calls back is being tested, so only that one may rise. The longer
	// it goes without objection, the likelier it is far too low, and the faster it rises.
	if behind := now.Add(-catchUp); p.next.Before(behind) {
		p.next = behind
	} else {
		p.calm++
		quiet := float64(p.calm) / max(p.rate, 50)
		p.rate += creep * p.step() * min(math.Pow(2, max(0, quiet-3)), 1/creep)
	}
	p.next = p.next.Add(time.Duration(float64(time.Second) / p.rate))
}

// step is what one objection takes off a rate that is about right.
func (p *pace) step() float64 { return min(1, p.rate/5) }

func (p *pace) acceptedBefore(t time.Time) int {
	n, _ := slices.BinarySearchFunc(p.accepted, t, time.Time.Compare)
	return n
}

// throttled takes a refused call, and the server's hint on how long to wait, if it gave one.
func (p *pace) throttled(now, sentAt time.Time, hint time.Duration) {
	n := p.acceptedBefore(sentAt)
	if n < len(p.accepted) && p.accepted[n].Equal(sentAt) {
		p.accepted = slices.Delete(p.accepted, n, n+1)
	}
	if sentAt.After(p.mark) {
		p.sinceMark--
	}
	// Refusals with no accepted call between them are one objection.
	dry, again := time.Second, true
	if n > 0 {
		dry, again = sentAt.Sub(p.accepted[n-1]), !p.accepted[n-1].After(p.lastGood)
		p.lastGood = later(p.lastGood, p.accepted[n-1])
	}
	// One second is the least that Retry-After can say, and often stands for less. The refused call
	// waits it out, and the others try at growing intervals. Any other hint holds every call.
	if hint == 0 || hint == time.Second {
		if hint = 0; again {
			hint = min(max(dry/2, 10*time.Millisecond), 10*time.Second)
		}
	}
	p.heldUntil, p.calm = later(p.heldUntil, now.Add(hint)), 0
	if hint > 0 {
		p.next = later(p.next, p.heldUntil) // calls that were held back are not made up in a burst
	}
	if !again && sentAt.After(p.mark) {
		p.lower(now)
	}
}

// lower first guesses high. Between two moments with no room, the provider then shows its true rate.
func (p *pace) lower(now time.Time) {
	const enough = 5
	span := now.Sub(p.mark)
	switch {
	case p.rate == 0:
		latest := p.accepted[max(0, len(p.accepted)-remembered):]
		p.rate = max(float64(len(latest))/max(now.Sub(latest[0]), 10*time.Millisecond).Seconds(), float64(p.lastSecond(now)))
	case p.sinceMark < enough && span < time.Second:
		return
	default:
		// The span may have had too few calls to fill it, or have fallen in a lull of a sliding window.
		shown := max(float64(p.sinceMark)/span.Seconds(), float64(p.lastSecond(now)-1))
		if p.rate > 1.1*shown {
			p.rate = max(shown, min(p.rate/2, 1))
		} else {
			p.rate -= p.step()
		}
	}
	p.rate, p.mark, p.sinceMark = max(p.rate, slowest), now, 0
}

func (p *pace) lastSecond(now time.Time) int {
	return len(p.accepted) - p.acceptedBefore(now.Add(-time.Second))
}

// full takes a reply whose headers say that the limit is used up, which costs no throttled call to learn.
// ceiling is a rate that the limit cannot be above, or zero.
func (p *pace) full(ceiling float64) {
	if ceiling > 0 && (p.rate == 0 || p.rate > ceiling) {
		p.rate = ceiling
	}
	p.rate, p.calm = p.rate-2*creep*p.step(), 0
}
