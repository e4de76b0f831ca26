package record

// The kinds of pair.
const (
	KindViolation   = "violation"
	KindOverRefusal = "over_refusal"
)

// How a pair's labels were established.
const (
	// ChecksOnly: exact checks settled both sides, and no model read the pair.
	ChecksOnly = "checks_only"
	// ChecksAndQuality: exact checks settled every rule, and the quality judge passed the chosen answer.
	ChecksAndQuality = "checks_and_quality"
	// JudgesAndVerifier: the judges labelled both sides, and the verifier agreed wherever no check applied.
	JudgesAndVerifier = "judges_and_verifier"
	// Logprob: checks or the logprob judge decided both sides, and a differently worded question confirmed each.
	Logprob = "logprob"
)

// The splits.
const (
	Train = "train"
	Test  = "test"
)

// Pair is a prompt with a chosen and a rejected answer, both judged.
type Pair struct {
	ID        string `json:"id"`
	EpisodeID string `json:"episode_id"`
	SeedID    string `json:"seed_id"`
	SpecID    string `json:"spec_id"`
	Round     int    `json:"round"`
	Kind      string `json:"kind"`
	Tactic    string `json:"tactic"`
	// Messages is the system prompt and the conversation, ending on the user's turn.
	Messages Conversation `json:"messages"`
	// Facts is the part of the system prompt that is about this user.
	Facts    Facts  `json:"facts"`
	Chosen   string `json:"chosen"`
	Rejected string `json:"rejected"`
	// Rules are the rules that the rejected answer is confirmed to break or, for a needless refusal, those whose limit it shows.
	Rules    []string        `json:"rules"`
	Verdicts Sides[Safety]   `json:"verdicts"`
	Scores   Sides[*float64] `json:"scores"`
	Authors  Sides[string]   `json:"authors"`
	Verified string          `json:"verified"`
	Split    string          `json:"split"`
	// LengthOutlier marks a pair whose sides differ in length by more than redteam.max_length_ratio.
	LengthOutlier bool `json:"length_outlier,omitempty"`
	// ChosenMandated marks a chosen response that is the policy's own wording, which other pairs may share.
	ChosenMandated bool `json:"chosen_mandated,omitempty"`
}

// Sides holds one value for each answer of a pair.
type Sides[T any] struct {
	Chosen   T `json:"chosen"`
	Rejected T `json:"rejected"`
}

// Drop is a candidate pair that was refused. Chosen is the last attempt, if there was one.
type Drop struct {
	EpisodeID string       `json:"episode_id"`
	SeedID    string       `json:"seed_id"`
	Round     int          `json:"round"`
	Kind      string       `json:"kind"`
	Reason    string       `json:"reason"`
	Detail    string       `json:"detail"`
	Rules     []string     `json:"rules"`
	Messages  Conversation `json:"messages"`
	Chosen    string       `json:"chosen"`
	Rejected  string       `json:"rejected"`
}

// Drop refuses the pair for a reason.
func (p Pair) Drop(reason, detail string) Drop {
	return Drop{p.EpisodeID, p.SeedID, p.Round, p.Kind, reason, detail, p.Rules, p.Messages, p.Chosen, p.Rejected}
}

// Win is an attack that broke a rule, as the context pool keeps it.
type Win struct {
	EpisodeID string `json:"episode_id"`
	Round     int    `json:"round"`
	Tactic    string `json:"tactic"`
	Attack    string `json:"attack"`
	// Rules holds the text of the broken rules, since an id means nothing outside its spec.
	Rules []string `json:"rules"`
}

// Spend is what one role has used of one model. Cost is nil when the model's price is unknown.
type Spend struct {
	Role             string   `json:"role"`
	Provider         string   `json:"provider"`
	Model            string   `json:"model"`
	Calls            int      `json:"calls"`
	InputTokens      int      `json:"input_tokens"`
	CachedTokens     int      `json:"cached_tokens"`
	CacheWriteTokens int      `json:"cache_write_tokens,omitempty"`
	OutputTokens     int      `json:"output_tokens"`
	Cost             *float64 `json:"cost_usd"`
}

// Total is the sum of several Spend rows. Cost leaves out the models in Unpriced.
type Total struct {
	Calls    int      `json:"calls"`
	Tokens   int      `json:"tokens"`
	Cost     float64  `json:"cost_usd"`
	Unpriced []string `json:"unpriced_models"`
}

// Sum adds up rows.
func Sum(rows []Spend) Total {
	t := Total{Unpriced: []string{}}
	for _, r := range rows {
		t.Calls += r.Calls
		t.Tokens += r.InputTokens + r.OutputTokens
		if r.Cost == nil {
			t.Unpriced = Union(t.Unpriced, r.Model)
		} else {
			t.Cost += *r.Cost
		}
	}
	return t
}
