package derive

import "testing"

// Run folders hold these values, so a change here strands every one of them.
func TestEncodingNeverChanges(t *testing.T) {
	for i, tc := range [][2]any{
		{Key("ab", "c"), "601d5476e2ccfe2c87a2bba7a3226597"},
		{Key("a", "bc"), "3fafa1cf2f19a7c1129beb20cf0983f7"},
		{KeyOf("<", map[string]int{"b": 1, "a": 2}), "5eb343a0d83e9fe8431a5129c78b9879"},
		{Number(-7, "seed_001"), uint64(266286344690705869)},
	} {
		if tc[0] != tc[1] {
			t.Errorf("row %d: got %v, want %v", i, tc[0], tc[1])
		}
	}
}

func TestRandDependsOnSeedAndLabels(t *testing.T) {
	draw := Rand(1, "a").Uint64()
	if draw != Rand(1, "a").Uint64() || draw == Rand(2, "a").Uint64() || draw == Rand(1, "b").Uint64() {
		t.Error("equal inputs must give equal draws, and other inputs other draws")
	}
}
