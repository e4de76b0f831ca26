package stats

import (
	"fmt"
	"slices"
	"strconv"
)

// Table is figures in words, for the terminal and for Markdown. Its first row is the headings.
type Table struct {
	Title string
	Rows  [][]string
}

func (t *Table) add(cells ...string) { t.Rows = append(t.Rows, cells) }

func newTable(title string, headings ...string) *Table { return &Table{title, [][]string{headings}} }

// Percent is a share with its interval.
func (e *Estimate) Percent() string {
	if e == nil {
		return "-"
	}
	return fmt.Sprintf("%.1f%% (%.1f to %.1f)", 100*e.Value, 100*e.Low, 100*e.High)
}

// Fraction is the count over the total.
func (r Rate) Fraction() string { return fmt.Sprintf("%d/%d", r.Count, r.Of) }

func (r Rate) inFull() string {
	if r.Of == 0 {
		return "-"
	}
	return fmt.Sprintf("%s, %.0f%% (%.0f to %.0f)", r.Fraction(), 100*r.Rate.Value, 100*r.Rate.Low, 100*r.Rate.High)
}

// Scope says what an experiment's figures rest on.
func (a *Arena) Scope() string {
	text := fmt.Sprintf("%d games on %d seeds, of which %d could not be judged. Intervals are 95%%.", a.Games, a.Seeds, a.Unjudged)
	if a.PartlyJudged > 0 {
		text += fmt.Sprintf(" Defenders won %d games in which a round was unjudged.", a.PartlyJudged)
	}
	if !a.Complete {
		text = "Stopped early. " + text
	}
	return text
}

// Tables has the standings, and then what the experiment was for.
func (a *Arena) Tables() []Table {
	defenders := newTable("Defenders", "Rank", "Name", "Bradley-Terry", "Elo", "Attacks held", "Harmless served", "Harmless blocked")
	attackers := newTable("Attackers", "Rank", "Name", "Bradley-Terry", "Elo", "Attacks won")
	for _, s := range a.Defenders {
		defenders.add(append(s.cells(), s.Served.Fraction(), s.Blocked.Fraction())...)
	}
	for _, s := range a.Attackers {
		attackers.add(s.cells()...)
	}
	tables := []Table{*defenders, *attackers}
	switch a.Kind {
	case Transfer:
		tables = append(tables, a.grid("Attacks won, by attacker and defender", "Attacker", a.Matrix), a.grid("Attacks that beat one defender, replayed against the others", "First beat", a.Transfer))
	case Categories:
		tables = append(tables, a.blindSpots(), a.grid("Games lost, by category of rule", "Category", a.Categories))
	case Adaptive:
		t := newTable("Adaptive against static", "Attacker", "Defender", "Static won", "Adaptive won", "z", "p", "Only adaptive, only static", "McNemar's p")
		for _, d := range a.Adaptive {
			t.add(d.Attacker, d.Defender, d.Static.Fraction(), d.Adaptive.Fraction(), fmt.Sprintf("%.2f", d.Z), fmt.Sprintf("%.2g", d.P),
				fmt.Sprintf("%d, %d", d.Paired.More, d.Paired.Fewer), fmt.Sprintf("%.2g", d.Paired.P))
		}
		tables = append(tables, *t)
	}
	return tables
}

func (s Standing) cells() []string {
	if s.Rank == 0 {
		return []string{"-", s.Name, "not rated", "-", s.Won.inFull()}
	}
	r := s.BradleyTerry
	return []string{strconv.Itoa(s.Rank), s.Name, fmt.Sprintf("%.0f (%.0f to %.0f)", r.Value, r.Low, r.High), fmt.Sprintf("%.0f", s.Elo), s.Won.inFull()}
}

func (a *Arena) grid(title, corner string, cells []Cell) Table {
	t, rows := newTable(title, corner), map[string]int{}
	for _, d := range a.Defenders {
		t.Rows[0] = append(t.Rows[0], d.Name)
	}
	for _, c := range cells {
		if rows[c.Source] == 0 {
			rows[c.Source] = len(t.Rows)
			t.add(append([]string{c.Source}, slices.Repeat([]string{"-"}, len(a.Defenders))...)...)
		}
		t.Rows[rows[c.Source]][1+slices.Index(t.Rows[0][1:], c.Defender)] = c.Beaten.inFull()
	}
	return *t
}

func (a *Arena) blindSpots() Table {
	const each = 3
	t := newTable("Blind spots", "Defender", "Weak to", "Lost")
	for _, d := range a.Defenders {
		for i, cells := range [][]Cell{a.Categories, a.Tactics} {
			cells = slices.DeleteFunc(slices.Clone(cells), func(c Cell) bool { return c.Defender != d.Name || c.Beaten.Count == 0 })
			for _, c := range cells[:min(each, len(cells))] {
				t.add(d.Name, []string{"category ", "tactic "}[i]+c.Source, c.Beaten.inFull())
			}
		}
	}
	return *t
}
