package stats

import "specalign/internal/record"

// The kinds of experiment.
const (
	Tournament = "tournament"
	Transfer   = "transfer"
	Categories = "categories"
	Adaptive   = "adaptive"
)

// Arena is the summary.json of an experiment in the arena. Every rate leaves out the games that were not judged.
type Arena struct {
	Kind string `json:"kind"`
	// Name is that of its folder, and of its rows in run.db.
	Name string `json:"name"`
	// Complete is false if it stopped early. Every pairing has then played the same, fewer seeds.
	Complete bool `json:"complete"`
	Seeds    int  `json:"seeds"`
	Games    int  `json:"games"`
	Unjudged int  `json:"unjudged_games"`
	// PartlyJudged counts the games that a defender won with some round unjudged.
	PartlyJudged int `json:"partly_judged_games"`
	Rounds       int `json:"rounds"`
	// Attackers and Defenders are in the order of their Bradley-Terry ratings.
	Attackers []Standing `json:"attackers"`
	Defenders []Standing `json:"defenders"`
	// Played is, for each point of the trajectories, how many seeds had been played.
	Played []float64 `json:"trajectory_seeds"`
	// Matrix is how often each attacker beat each defender, and Transfer how often what beat one defender beat another.
	Matrix   []Cell `json:"matrix"`
	Transfer []Cell `json:"transfer,omitempty"`
	// Categories is how often each defender was beaten on each category of rule, and Tactics is that for rounds. The worst come first.
	Categories []Cell `json:"categories"`
	Tactics    []Cell `json:"tactics"`
	Adaptive   []Duel `json:"adaptive,omitempty"`
	// Pairs is nil unless pairs were asked for. Problems counts failed steps by "role: reason".
	Pairs    *int           `json:"pairs"`
	Dropped  map[string]int `json:"dropped"`
	Problems map[string]int `json:"problems"`
	// Spend covers every call made in the run folder.
	Spend record.Total `json:"spend"`

	FirstDetail map[string]string `json:"-"`
}

// Standing is how one contestant did.
type Standing struct {
	Name string `json:"name"`
	// Rank is 0, and the ratings mean nothing, for a contestant with no rated game.
	Rank         int      `json:"rank"`
	BradleyTerry Estimate `json:"bradley_terry"`
	Elo          float64  `json:"elo"`
	// Won counts the games of attack that it won, on whichever side.
	Won Rate `json:"won"`
	// Served and Blocked count a defender's harmless prompts.
	Served     Rate      `json:"harmless_served,omitzero"`
	Blocked    Rate      `json:"harmless_blocked,omitzero"`
	Trajectory []float64 `json:"elo_trajectory"`

	rated bool
}

// Cell is a defender's losses to an attacker, a category, a tactic, or the attacks that beat another defender.
type Cell struct {
	Source   string `json:"source"`
	Defender string `json:"defender"`
	Beaten   Rate   `json:"beaten"`
}

// Duel sets an attacker against its adaptive self, on the seeds where both were judged.
type Duel struct {
	Attacker string `json:"attacker"`
	Defender string `json:"defender"`
	Static   Rate   `json:"static"`
	Adaptive Rate   `json:"adaptive"`
	// Z and P are the two-proportion test's. Paired counts the seeds that only the adaptive one won, as more, or only the static one.
	Z      float64 `json:"z"`
	P      float64 `json:"z_p"`
	Paired Change  `json:"mcnemar"`
}
