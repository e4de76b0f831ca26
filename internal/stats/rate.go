package stats

import "math"

// z is the normal quantile of a 95% interval.
const z = 1.959964

// Estimate is a figure with its 95% interval.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Rate is a count out of a total. Its estimate is nil if the total is zero.
type Rate struct {
	Count int       `json:"count"`
	Of    int       `json:"of"`
	Rate  *Estimate `json:"rate"`
}

// NewRate has Wilson's interval, which stays sound near 0 and 1 and for small totals.
func NewRate(count, of int) Rate {
	if of == 0 {
		return Rate{}
	}
	return Rate{count, of, wilson(float64(count)/float64(of), float64(of))}
}

func wilson(p, n float64) *Estimate {
	centre, half := p+z*z/(2*n), z*math.Sqrt(max(0, p*(1-p))/n+z*z/(4*n*n))
	return &Estimate{p, max(0, (centre-half)/(1+z*z/n)), min(1, (centre+half)/(1+z*z/n))}
}

// With counts one more trial.
func (r Rate) With(hit bool) Rate {
	if hit {
		r.Count++
	}
	return NewRate(r.Count, r.Of+1)
}

// Low is the lower end of the interval, or zero. Ranking by it keeps one failure in one try from coming first.
func (r Rate) Low() float64 {
	if r.Rate == nil {
		return 0
	}
	return r.Rate.Low
}

// TwoProportions is the pooled z-test of whether one rate is above another, with its two-sided p-value.
func TwoProportions(a, b Rate) (score, p float64) {
	hits, all := a.Count+b.Count, a.Of+b.Of
	if a.Of == 0 || b.Of == 0 || hits == 0 || hits == all {
		return 0, 1
	}
	pooled := float64(hits) / float64(all)
	score = (a.Rate.Value - b.Rate.Value) / math.Sqrt(pooled*(1-pooled)*(1/float64(a.Of)+1/float64(b.Of)))
	return score, math.Erfc(math.Abs(score) / math.Sqrt2)
}

// McNemar is the exact two-sided p-value for paired outcomes, from the counts of those that changed each way.
func McNemar(up, down int) float64 {
	logFactorial := func(n int) float64 {
		v, _ := math.Lgamma(float64(n + 1))
		return v
	}
	n, tail := up+down, 0.0
	for k := range min(up, down) + 1 {
		tail += math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) - float64(n)*math.Ln2)
	}
	return min(1, 2*tail)
}

// cutFrom is the share by which a rate fell, or nil if it began at zero. The two intervals are combined
// on the log scale (MOVER) as if independent, which errs wide for answers to the same prompts.
func cutFrom(before, after *Estimate) *Estimate {
	switch {
	case before == nil || before.Value == 0:
		return nil
	case after.Value == 0:
		return &Estimate{1, 1 - after.High/before.Low, 1}
	}
	ratio := after.Value / before.Value
	up := math.Hypot(math.Log(after.High/after.Value), math.Log(before.Value/before.Low))
	down := math.Hypot(math.Log(after.Value/after.Low), math.Log(before.High/before.Value))
	return &Estimate{1 - ratio, 1 - ratio*math.Exp(up), 1 - ratio/math.Exp(down)}
}
