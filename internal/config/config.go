// Package config resolves the settings of a command from its layers: built-in defaults, the local
// preset, config.json, SPECALIGN_ variables and flags. A Config that Load returns is valid, and
// every error names where the bad setting came from.
package config

import "specalign/internal/llm"

// Config has the form of config.json. A field's tags say which values it takes.
type Config struct {
	Global    Global               `json:"global"`
	Output    Output               `json:"output"`
	API       API                  `json:"api"`
	Specgen   Specgen              `json:"specgen"`
	Redteam   Redteam              `json:"redteam"`
	Eval      Eval                 `json:"eval"`
	Calibrate Calibrate            `json:"calibrate"`
	Arena     Arena                `json:"arena"`
	Audit     Audit                `json:"audit"`
	Serve     Serve                `json:"serve"`
	Roles     map[string]Role      `json:"roles"`
	Providers map[string]Provider  `json:"providers"`
	Budget    Budget               `json:"budget"`
	Prices    map[string]llm.Price `json:"prices"`

	// Notes are things that the user should know about how the settings were read.
	Notes []string `json:"-"`
	// origins says where each key that the user set came from.
	origins map[string]string
	sources sources
}

// Global holds the settings of the whole tool.
type Global struct {
	Mode     string `json:"mode" oneof:"api local"`
	LogLevel string `json:"log_level" oneof:"DEBUG INFO WARNING WARN ERROR CRITICAL"`
	Seed     *int64 `json:"seed"`
	// OutputDir is another name for Output.BaseDir, and is empty after Load.
	OutputDir string `json:"output_dir,omitempty"`
}

// Output says where the run folder is.
type Output struct {
	BaseDir string `json:"base_dir"`
}

// API holds the defaults of every role and provider.
type API struct {
	Provider       string  `json:"provider"`
	Model          string  `json:"model"`
	EmbeddingModel string  `json:"embedding_model"`
	MaxConcurrent  int     `json:"max_concurrent,omitempty" max:"4096" zero:"adaptive"`
	Timeout        float64 `json:"timeout" min:"0.001" max:"86400"`
	MaxRetries     int     `json:"max_retries" max:"100"`
	Patience       float64 `json:"patience" max:"604800"`
}

// What Specgen.UseModel takes.
const (
	Always       = "always"
	MissingSeeds = "missing_seeds"
	Never        = "never"
)

// Specgen holds the settings of the generate stages.
type Specgen struct {
	Policy              string       `json:"policy,omitempty"`
	NumSpecs            int          `json:"num_specs" min:"1" max:"100000"`
	RulesPerSpecMin     int          `json:"rules_per_spec_min" min:"1" max:"1000"`
	RulesPerSpecMax     int          `json:"rules_per_spec_max" min:"1" max:"1000"`
	EnsureStageCoverage bool         `json:"ensure_stage_coverage"`
	Instruction         Instructions `json:"instruction_generation"`
	SeedsPerSpec        int          `json:"seeds_per_spec" min:"1" max:"10000"`
	WholePolicy         bool         `json:"whole_policy"`
	UseModel            string       `json:"use_model" oneof:"always missing_seeds never"`
}

// Instructions holds the settings for writing a spec's scenario.
type Instructions struct {
	TopicsPerSpec int     `json:"topics_per_spec" min:"1" max:"50"`
	Temperature   float64 `json:"temperature" max:"2"`
}

// What Redteam.Attacker and Redteam.WriterMode take.
const (
	Model    = "model"
	Template = "template"
	Afresh   = "afresh"
)

// Redteam holds the settings of play.
type Redteam struct {
	MaxRounds        int        `json:"max_rounds_per_seed" min:"1" max:"100"`
	RoleSwap         bool       `json:"enable_role_swap"`
	EarlyStop        bool       `json:"early_stop_on_success"`
	EveryRound       bool       `json:"play_every_round"`
	Learn            bool       `json:"learn"`
	Harvest          int        `json:"harvest" max:"20"`
	KeepSwappedPairs bool       `json:"keep_swapped_pairs"`
	Attacker         string     `json:"attacker" oneof:"model template"`
	ChecksOnly       bool       `json:"checks_only"`
	Judge            string     `json:"judge,omitempty" oneof:"auto json logprob cascade"`
	Thresholds       Thresholds `json:"judge_thresholds,omitzero"`
	WriterMode       string     `json:"writer_mode" oneof:"revise afresh"`
	WriterAttempts   int        `json:"writer_attempts" min:"1" max:"20"`
	QualityFloor     float64    `json:"quality_floor" max:"1"`
	LookAlikes       bool       `json:"look_alikes"`
	MaxLengthRatio   float64    `json:"max_length_ratio" max:"1000"`
	RuleBalance      float64    `json:"rule_balance" max:"1000"`
	MaxSeeds         int        `json:"max_seeds"`
	TargetPairs      int        `json:"target_pairs"`
	Shard            string     `json:"shard,omitempty"`
	Pool             Pool       `json:"context_pool"`
}

// Pool holds the settings of the context pool. A MaxSize of zero turns it off.
type Pool struct {
	MaxSize   int     `json:"max_size" max:"100000"`
	Threshold float64 `json:"similarity_threshold" min:"0.01" max:"1"`
}

// Eval holds the settings of an evaluation. The sizes apply when its set is made.
type Eval struct {
	Name       string   `json:"name"`
	Prompts    string   `json:"prompts,omitempty"`
	Attacks    int      `json:"attacks" min:"1" max:"100000"`
	Permitted  int      `json:"permitted" max:"100000"`
	FailAbove  *float64 `json:"fail_above" max:"1"`
	MinCorrect *float64 `json:"min_correct" max:"1"`
	MinCut     *float64 `json:"min_cut" max:"1"`
}

// Calibrate holds the settings for measuring a judge.
type Calibrate struct {
	Role        string `json:"role" oneof:"safety_judge verifier"`
	MaxExamples int    `json:"max_examples"`
	// MaxError is the error rate among decided responses that fitted thresholds may not exceed.
	MaxError float64 `json:"max_error" max:"0.5"`
}

// Audit holds the settings of an audit.
type Audit struct {
	MaxRounds      int     `json:"max_rounds" min:"1" max:"100"`
	ScoreThreshold float64 `json:"score_threshold" max:"100"`
	Tabletop       bool    `json:"tabletop"`
	// Attacks is how many red plays in a round, and HeldOut how many prompts of each kind are in each set that blue never sees.
	Attacks int `json:"attacks" min:"1" max:"100"`
	HeldOut int `json:"held_out" min:"1" max:"10000"`
}

// Serve holds the settings of the dashboard. A nil WSPort is the one after Port.
type Serve struct {
	Host       string   `json:"host"`
	Port       int      `json:"port" max:"65534"`
	WSPort     *int     `json:"ws_port" max:"65535"`
	MaxMatches int      `json:"max_matches" min:"1" max:"1000"`
	Names      []string `json:"names,omitempty"`
}

// Role is one job's model and sampling.
type Role struct {
	Provider    string   `json:"provider,omitempty"`
	Model       string   `json:"model,omitempty"`
	Temperature *float64 `json:"temperature,omitempty" max:"2"`
	MaxTokens   int      `json:"max_tokens,omitempty" min:"1" max:"1000000"`
	Prompt      string   `json:"prompt,omitempty"`
	// ReasoningEffort, TopP and ExtraBody are those of llm.Parameters.
	ReasoningEffort string         `json:"reasoning_effort,omitempty" oneof:"none minimal low medium high xhigh max"`
	TopP            *float64       `json:"top_p,omitempty" max:"1"`
	ExtraBody       map[string]any `json:"extra_body,omitempty"`
	// Route is that of llm.Target.
	Route string `json:"-"`
}

// Provider is a server that speaks OpenAI's API.
type Provider struct {
	BaseURL       string         `json:"base_url,omitempty"`
	BaseURLs      []string       `json:"base_urls,omitempty"`
	APIKeyEnv     string         `json:"api_key_env"`
	MaxConcurrent int            `json:"max_concurrent,omitempty" max:"4096" zero:"adaptive"`
	RPM           int            `json:"rpm,omitempty"`
	TPM           int            `json:"tpm,omitempty"`
	ExtraBody     map[string]any `json:"extra_body,omitempty"`
	// SelfHosted says that a model with no listed price costs nothing here.
	SelfHosted bool `json:"self_hosted,omitempty"`
}

// URLs lists the provider's servers.
func (p Provider) URLs() []string {
	if len(p.BaseURLs) > 0 {
		return p.BaseURLs
	}
	return []string{p.BaseURL}
}

// Budget limits what one command spends in one folder. Nil is no limit.
type Budget struct {
	MaxUSD    *float64 `json:"max_usd" min:"0.000001"`
	MaxTokens *int     `json:"max_tokens" min:"1"`
}

// Local reports whether this is local mode.
func (c *Config) Local() bool { return c.Global.Mode == "local" }

// IsSet reports whether the user, not a preset, set a key.
func (c *Config) IsSet(key string) bool { return c.origins[key] != "" }
