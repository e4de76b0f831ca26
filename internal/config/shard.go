package config

import (
	"fmt"
	"regexp"
	"strconv"
)

// Shard is one of Count parts of a run. It has the seeds whose places in play order leave Index when divided by Count.
type Shard struct{ Index, Count int }

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

var shardForm = regexp.MustCompile(`^\s*(\d{1,5})\s*/\s*(\d{1,5})\s*$`)

// Part returns the shard that the settings name, which is 0/1 for a whole run, and whether they name a valid one or none.
func (r Redteam) Part() (s Shard, valid bool) {
	m := shardForm.FindStringSubmatch(r.Shard)
	if m == nil {
		return Shard{0, 1}, r.Shard == ""
	}
	s.Index, _ = strconv.Atoi(m[1])
	s.Count, _ = strconv.Atoi(m[2])
	return s, s.Index < s.Count
}

// OfPlay is the settings that shape an episode, without those that choose among episodes and pairs.
func (r Redteam) OfPlay() Redteam {
	r.MaxSeeds, r.TargetPairs, r.Shard, r.RuleBalance, r.Pool = 0, 0, "", 0, Pool{}
	r.Judge, r.Thresholds = "", Thresholds{} // hashed with the judge that they select
	return r
}
