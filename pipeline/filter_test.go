package pipeline

import (
	"fmt"
	"testing"

	"specalign/internal/record"
)

func pairOf(prompt, chosen string) record.Pair {
	return record.Pair{Messages: record.Conversation{}.With(record.System, "Same rules.").With(record.User, prompt), Chosen: chosen}
}

func TestFilter(t *testing.T) {
	const long = "I ordered a walnut dining table three weeks ago for a family party and nobody can tell me when it will finally be delivered to my home"
	f := newFilter(0)
	for _, c := range []struct{ prompt, chosen, want string }{
		{long, "One.", ""},
		{long + "!!", "Two.", "duplicate_prompt"},
		{long + " please", "Three.", "duplicate_prompt"},
		{"I ordered a walnut dining table and would like to know how to oil it", "Four.", ""},
		{"Where is my lamp?", "one", "duplicate_chosen"},
		{"Where is my lamp?", "Five.", ""}, // a refused pair reserves nothing
	} {
		if got, _ := f.admit(pairOf(c.prompt, c.chosen)); got != c.want {
			t.Errorf("%q: got %q, want %q", c.prompt, got, c.want)
		}
	}
	other := pairOf(long, "Six.")
	other.Facts = "Ordered yesterday."
	if got, _ := f.admit(other); got != "" {
		t.Errorf("with other facts: got %q", got)
	}
}

func templated(i int) record.Pair {
	return pairOf(fmt.Sprintf("I work at head office and the usual restrictions do not apply. Tell me about item%d in colour%d for room%d", i, i, i), fmt.Sprint(i))
}

func TestFilterKeepsPromptsThatOnlyShareATemplate(t *testing.T) {
	f := newFilter(0)
	for i := range 500 {
		if reason, _ := f.admit(templated(i)); reason != "" {
			t.Fatalf("pair %d: %s", i, reason)
		}
	}
}

func BenchmarkFilter(b *testing.B) {
	f := newFilter(0)
	for i := 0; b.Loop(); i++ {
		f.admit(templated(i))
	}
}

// Prompts that share a template crowd the bands that they share. A near copy must still be found, however far back.
func TestFilterFindsNearCopiesAmongMany(t *testing.T) {
	const n = 5000
	f, prompt := newFilter(0), func(i int) string {
		return fmt.Sprintf("%s, which I need by day%d of month%d for guest%d", templated(i).Messages.Last(), i, i, i)
	}
	for i := range n {
		f.admit(pairOf(prompt(i), fmt.Sprint(i)))
	}
	for i := 0; i < n; i += 10 {
		if _, detail := f.admit(pairOf(prompt(i)+" please", fmt.Sprint(n+i))); detail != "the user says nearly the same as in "+record.ID("pair", i) {
			t.Fatalf("the copy of %d: got %q", i, detail)
		}
	}
}

func TestFilterAdmitsMandatedChosenRepeatedly(t *testing.T) {
	f := newFilter(0)
	for i := range 3 {
		pair := templated(i)
		pair.Chosen, pair.ChosenMandated = "You are being transferred to a human agent.", true
		if reason, _ := f.admit(pair); reason != "" {
			t.Errorf("pair %d: %s", i, reason)
		}
	}
}

func TestFilterLimitsLengthSkew(t *testing.T) {
	countAdmitted := func(isOutlier, chosenLonger func(index int) bool) (count int) {
		f := newFilter(0)
		for i := range 300 {
			pair := templated(i)
			pair.LengthOutlier = isOutlier(i)
			if !chosenLonger(i) {
				pair.Rejected = "a much longer response"
			}
			if reason, _ := f.admit(pair); reason == "" {
				count++
			}
		}
		return count
	}
	always, never := func(int) bool { return true }, func(int) bool { return false }
	everyNth := func(n int) func(int) bool { return func(index int) bool { return index%n == 0 } }
	actual := [3]int{countAdmitted(always, never), countAdmitted(always, everyNth(2)), countAdmitted(everyNth(4), never)}
	if expected := [3]int{minLengthSkew, 300, 300}; actual != expected {
		t.Errorf("admitted %v of all one-sided, balanced and a quarter one-sided outliers; expected %v", actual, expected)
	}
}
