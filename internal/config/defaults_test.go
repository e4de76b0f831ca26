package config

import (
	"slices"
	"strings"
	"testing"

	"specalign/internal/llm"
)

func TestWithDefaultsPinsOnlySettingsInStoredKeys(t *testing.T) {
	stored := GetFormat2Defaults()
	stored.Base = []byte(strings.NewReplacer(
		`"gpt-4o"`, `"earlier-model"`,
		`"timeout": 60`, `"timeout": 1`,
		`"planner": {"temperature": 0.8, "max_tokens": 1024}`, `"planner": {"max_tokens": 11}`,
		`"writer": {"temperature": 0.7, "max_tokens": 1536},`, ``,
	).Replace(string(stored.Base)))
	stored.Local = []byte(`{}`)
	current, err := Load("", nil, []Flag{{Name: "--set", Key: "roles.attacker.model", Value: "user-model"}})
	if err != nil {
		t.Fatal(err)
	}
	resolved, err := current.WithDefaults(stored)
	if err != nil {
		t.Fatal(err)
	}
	for name, isSatisfied := range map[string]bool{
		"the stored default model is used":                    resolved.Role(llm.Defender).Model == "earlier-model",
		"the stored default model keeps its price":            resolved.Prices["earlier-model"].Output == 10,
		"a stored default is not a user setting":              !resolved.IsSet("api.model"),
		"a user setting overrides the stored default":         resolved.Role(llm.Attacker).Model == "user-model",
		"a stored role default is used":                       resolved.Role(llm.Planner).MaxTokens == 11,
		"a default that was not stored stays unset":           resolved.Role(llm.Planner).Temperature == nil,
		"a role that was not stored has current values":       resolved.Role(llm.Writer).MaxTokens == current.Role(llm.Writer).MaxTokens,
		"a setting outside stored keys has its current value": resolved.API.Timeout == current.API.Timeout,
	} {
		if !isSatisfied {
			t.Errorf("not satisfied: %s", name)
		}
	}

	differences, err := resolved.DescribeDifferences(current)
	expected := "api.model=earlier-model (now " + current.API.Model + ")"
	if err != nil || !slices.Contains(differences, expected) {
		t.Errorf("differences %q (error: %v), expected to include %q", differences, err, expected)
	}
}

func TestStoredCurrentDefaultsChangeNothing(t *testing.T) {
	for _, mode := range []string{"api", "local"} {
		current, err := Load("", nil, []Flag{{Key: "global.mode", Value: mode}})
		if err != nil {
			t.Fatal(err)
		}
		resolved, err := current.WithDefaults(current.GetDefaults())
		if err != nil {
			t.Fatal(err)
		}
		differences, err := resolved.DescribeDifferences(current)
		if err != nil || len(differences) > 0 {
			t.Errorf("%s mode: differences %q (error: %v), expected none", mode, differences, err)
		}
	}
}
