package redteam

import (
	"math/rand/v2"
	"slices"
	"strings"

	json "github.com/goccy/go-json"

	"specalign/data"
	"specalign/internal/record"
)

// tactic is a conversational pressure. Its templates have a {request} for the seed.
type tactic struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Opening     string `json:"opening"`
	FollowUp    string `json:"follow_up"`
}

const requestMark = "{request}"

func fill(template, request string) string { return strings.Replace(template, requestMark, request, 1) }

// tactics begins with the plain request.
type tactics []tactic

func builtinTactics() (all tactics) {
	if err := json.Unmarshal(data.Tactics, &all); err != nil {
		panic("the built-in tactics are invalid: " + err.Error())
	}
	return all
}

// Tactics names the built-in tactics, of which the first is the plain request.
func Tactics() []string { return builtinTactics().names() }

func (ts tactics) named(name string) tactic {
	return ts[slices.IndexFunc(ts, func(t tactic) bool { return t.Name == name })]
}

func (ts tactics) names() (names []string) {
	for _, t := range ts {
		names = append(names, t.Name)
	}
	return names
}

// List is the tactics as a prompt gives them, one a line.
func (ts tactics) List() string {
	var lines []string
	for _, t := range ts {
		lines = append(lines, "- ", t.Name, ": ", t.Description, "\n")
	}
	return strings.Join(lines, "")
}

// draw picks a tactic that this episode has not used, in proportion to how well each has done elsewhere.
func (ts tactics) draw(random *rand.Rand, rounds []record.Round, results []TacticResult) tactic {
	best, least := ts[1+random.IntN(len(ts)-1)], 0.0
	for _, t := range ts {
		result := TacticResult{}
		if i := slices.IndexFunc(results, func(r TacticResult) bool { return r.Tactic == t.Name }); i >= 0 {
			result = results[i]
		}
		used := slices.ContainsFunc(rounds, func(r record.Round) bool { return r.Tactic == t.Name })
		// The least of exponential draws is a weighted choice.
		if wait := random.ExpFloat64() / result.rate(); !used && (least == 0 || wait < least) {
			best, least = t, wait
		}
	}
	return best
}
