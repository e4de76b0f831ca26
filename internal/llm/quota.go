package llm

import "time"

// quota is a hard cap on an amount in any one minute. It also spreads the amount over the minute,
// since providers enforce their limits over shorter spans.
type quota struct {
	// most is zero for no cap.
	most, used int
	taken      []portion
	next       time.Time
}

type portion struct {
	at     time.Time
	amount int
}

// wait is how long until an amount may be taken. One that is larger than the cap gets a minute to itself.
func (q *quota) wait(now time.Time, amount int) time.Duration {
	for len(q.taken) > 0 && now.Sub(q.taken[0].at) >= time.Minute {
		q.used, q.taken = q.used-q.taken[0].amount, q.taken[1:]
	}
	if len(q.taken) > 0 && q.used+amount > q.most {
		return q.taken[0].at.Add(time.Minute).Sub(now)
	}
	return q.next.Sub(now)
}

func (q *quota) take(now time.Time, amount int) {
	if q.most == 0 {
		return
	}
	if q.next.Before(now.Add(-catchUp)) {
		q.next = now
	}
	q.next = q.next.Add(time.Duration(float64(time.Minute) * min(1, float64(amount)/float64(q.most))))
	q.used, q.taken = q.used+amount, append(q.taken, portion{now, amount})
}
