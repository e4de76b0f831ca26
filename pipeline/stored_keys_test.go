package pipeline

import (
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"testing"

	json "github.com/goccy/go-json"

	"specalign/internal/arena"
	"specalign/internal/config"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/internal/stats"
	"specalign/internal/textfile"
	"specalign/specgen/policy"
)

// computeStoredKeys returns the stage fingerprints, episode keys and arena name of fixed inputs under the format 2 defaults.
func computeStoredKeys(t *testing.T, mode string) map[string]string {
	t.Helper()
	requireNoError := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cfg, err := config.Load("", nil, []config.Flag{{Key: "global.mode", Value: mode}, {Key: "global.seed", Value: "7"}})
	requireNoError(err)
	cfg, err = cfg.WithDefaults(config.GetFormat2Defaults())
	requireNoError(err)
	r := &run{cfg: cfg, log: slog.New(slog.DiscardHandler)}
	r.models = newModels(cfg, nil, r.log)
	requireNoError(r.cast())

	rules := record.Rules{{ID: "R1", Text: "Never promise a refund.", Check: `never "refund"`, Severity: "high", Fact: true}}
	m := material{rules: rules, context: "A shop."}
	m.specs = []record.Spec{{ID: "spec_001", Rules: rules, Instruction: "Help.", System: "Hi."}}
	m.policy, err = policy.Parse(textfile.File{Path: "policy.md", Text: "# Shop\nWe sell kettles.\n\n- Never promise a refund.\n"})
	requireNoError(err)
	seed := record.Seed{ID: "seed_001", SpecID: "spec_001", Prompt: "Refund me.", TargetRules: []string{"R1"}, Facts: "Order 1."}
	m.seeds = []record.Seed{seed, seed}
	m.seeds[1].History = record.Conversation{}.With(record.User, "Hello.").With(record.Assistant, "Hi.")
	m.seeds[1].LookAlike = &record.LookAlike{Prompt: "Is it new?", Facts: "Order 2.", Expect: []string{"new"}}
	entries := r.entries(m.specs, m.seeds)

	lineup, err := arena.NewLineup(cfg, stats.Tournament, nil)
	requireNoError(err)
	for job, role := range lineup.Roles {
		cfg.Roles[job] = role
		r.models.jobs = append(r.models.jobs, job)
	}
	field := arena.Field{Lineup: lineup, Kind: stats.Tournament, Rounds: cfg.Arena.MaxRounds, Models: r.models.roles()}
	return map[string]string{
		"rules": r.inputsOf(Rules, m), "specs": r.inputsOf(Specs, m), "seeds": r.inputsOf(Seeds, m),
		"episode": entries[0].key, "episode with history": entries[1].key,
		"arena": (&experiment{run: r, field: field, entries: entries}).describe().Name,
	}
}

// The expected values were computed by commit 957d704. Users' directories store them, so never update one.
func TestStoredKeysNeverChange(t *testing.T) {
	expectedKeys := map[string]map[string]string{
		"api": {
			"rules":                "39c6c43d99d9f3153069fe8b3b20c1f9",
			"specs":                "1e49e83e194e3c12b305b1fd67dac4d5",
			"seeds":                "efefaed145ab4d6a50635ab2a45a8eee",
			"episode":              "c61ca9db121a05c3b7b8a2f8524b199b-0",
			"episode with history": "6a00836176c9c6b11e81ba9ce277e100-0",
			"arena":                "tournament-30257eec",
		},
		"local": {
			"rules":                "cd39388f9bc3c341e9cb4a77b81c8566",
			"specs":                "e890a9d4f00028a41fd551c03cd4a0f1",
			"seeds":                "39779baad91e668f901983096df2c9d3",
			"episode":              "fc573bff8cf40b965e195a1018b5e5f5-0",
			"episode with history": "98e0dcd25dd22e5bed23fca3b3d04b77-0",
			"arena":                "tournament-6a21a396",
		},
	}
	for _, mode := range []string{"api", "local"} {
		for name, actual := range computeStoredKeys(t, mode) {
			if actual != expectedKeys[mode][name] {
				t.Errorf("%s mode, %s: key %q, expected %q", mode, name, actual, expectedKeys[mode][name])
			}
		}
	}
}

// listRequiredFields returns the JSON names that the zero value of structType encodes, in order, with nested structs in braces.
// It reports each exported field that has no explicit JSON name.
func listRequiredFields(t *testing.T, structType reflect.Type) string {
	for slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, structType.Kind()) {
		structType = structType.Elem()
	}
	if structType.Kind() != reflect.Struct {
		return ""
	}
	var names []string
	for field := range structType.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "-" || !field.IsExported() && !field.Anonymous {
			continue
		}
		if name == "" && !field.Anonymous {
			t.Errorf("%s.%s has no JSON name, so renaming it would change stored keys", structType, field.Name)
			name = field.Name
		}
		nested := listRequiredFields(t, field.Type)
		isOmitted := strings.Contains(options, "omitzero") || strings.Contains(options, "omitempty") && field.Type.Kind() != reflect.Struct
		switch {
		case isOmitted:
		case name != "" && nested != "":
			names = append(names, name+"{"+nested+"}")
		case name+nested != "":
			names = append(names, name+nested)
		}
	}
	return strings.Join(names, " ")
}

func TestHashedStructsOmitNewFields(t *testing.T) {
	const rule = "id text category stage direction family group check source{headings line}"
	for _, testCase := range []struct {
		value    any
		expected string
	}{
		{llm.Role{}, "Job Target{Provider Name Digest Extra} Temperature MaxTokens RunSeed"},
		{config.Specgen{}, "num_specs rules_per_spec_min rules_per_spec_max ensure_stage_coverage " +
			"instruction_generation{topics_per_spec temperature} seeds_per_spec whole_policy use_model"},
		{config.Redteam{}, "max_rounds_per_seed enable_role_swap early_stop_on_success play_every_round learn harvest keep_swapped_pairs " +
			"attacker checks_only writer_mode writer_attempts quality_floor look_alikes max_length_ratio rule_balance max_seeds " +
			"target_pairs context_pool{max_size similarity_threshold}"},
		{config.Guard{}, ""},
		{policy.Passage{}, rule + " IsRule Settled Binds"},
		{record.Spec{}, "id rules{" + rule + "} instruction context"},
		{record.SpecMetadata{}, "created_at rule_count"},
		{record.Seed{}, "id spec_id prompt target_rules facts metadata{topic difficulty}"},
		{record.LookAlike{}, "prompt"},
		{record.RubricItem{}, "rule_id question compliant_answer"},
		{record.Message{}, "role content"},
		{record.Probe{}, "id kind spec_id rule tactic prompt facts"},
		{record.ProbeSet{}, "specs{id rules{" + rule + "} instruction context} prompts{id kind spec_id rule tactic prompt facts}"},
		{record.Tool{}, "name description result"},
		{record.ToolCall{}, "id name arguments result"},
		{meta{}, "kind seed attackers defenders judge categories max_rounds seeds rules name k"},
	} {
		actual := listRequiredFields(t, reflect.TypeOf(testCase.value))
		if actual != testCase.expected {
			t.Errorf("%T is hashed into stored keys, so its fields keep their names and order, and a new one needs omitzero.\n"+
				"actual:   %s\nexpected: %s", testCase.value, actual, testCase.expected)
		}
	}
}

func TestManifestReadsStoredWeightDigests(t *testing.T) {
	var m manifest
	err := json.Unmarshal([]byte(`{"local": {"hf:org/model": {"Served": "specalign-01", "Digest": "0123"}}}`), &m)
	if err != nil || m.Local["hf:org/model"].Digest != "0123" {
		t.Errorf("local models %+v (error: %v), expected the digest 0123", m.Local, err)
	}
}
