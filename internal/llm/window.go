package llm

import "time"

// firstSlots is few enough that a server which answers one call at a time does not time out the last.
const firstSlots = 4

// window is how many calls may be in flight. It grows while it is in use, and stops where a
// server that queues its calls would keep them waiting for too much of their timeout.
type window struct {
	inFlight, open, most int
	// target is the latency to stay under, or zero for any.
	target time.Duration
	// share is a moving average of latency for each call in flight: a queue's time to serve one.
	share time.Duration
}

func newWindow(most int, timeout time.Duration) window {
	return window{open: min(most, firstSlots), most: most, target: timeout / 3}
}

// measure takes a finished call, which still counts as in flight.
func (w *window) measure(alongside int, latency time.Duration, answered bool) {
	slow := w.target > 0 && latency > w.target
	if !answered && !slow {
		return // a quick failure says nothing about the queue
	}
	if sample := 2 * latency / time.Duration(alongside+w.inFlight); w.share == 0 {
		w.share = sample
	} else {
		w.share += (sample - w.share) / 4
	}
	bearable := w.most
	if w.target > 0 && w.share > 0 {
		bearable = int(w.target / w.share)
	}
	switch {
	case !answered: // its real latency is unknown, and worse
		w.open = max(1, min(w.open, bearable, alongside/2))
	case slow && bearable < w.open:
		w.open = max(1, bearable)
	case w.open < min(bearable, w.most) && 2*w.inFlight > w.open:
		w.open++
	}
}
