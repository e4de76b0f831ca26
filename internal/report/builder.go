package report

import (
	"cmp"
	"maps"
	"slices"

	json "github.com/goccy/go-json"

	"specalign/internal/record"
	"specalign/internal/stats"
)

// Builder makes a Page from results as they go by. Its memory hardly grows with them.
type Builder struct {
	page                             Page
	rules                            map[string]*RuleRow
	categories, attackers, defenders rates
	// outcomes has, by defender, whether each game of attack was lost.
	outcomes             map[string][]bool
	severity, confidence mean
	// aliases is nil unless the results may be of different policies. It renames the rules of those being added.
	aliases map[string]string
}

type rates map[string]stats.Rate

func (r rates) add(name string, hit bool) { r[name] = r[name].With(hit) }

func (r rates) rows() []Row {
	rows := []Row{}
	for _, name := range slices.Sorted(maps.Keys(r)) {
		rows = append(rows, Row{name, r[name]})
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(b.Rate.Rate.Value, a.Rate.Rate.Value) })
	return rows
}

type mean struct{ sum, n float64 }

func (m *mean) add(value float64) { m.sum, m.n = m.sum+value, m.n+1 }

func (m mean) value() *float64 {
	if m.n == 0 {
		return nil
	}
	return new(m.sum / m.n)
}

// NewBuilder returns the builder of an empty page.
func NewBuilder() *Builder {
	none := Sample{Stride: 1, Items: []json.RawMessage{}}
	return &Builder{
		page:  Page{Kind: KindMixed, Served: rates{}, Severity: map[string]int{}, Games: none, Pairs: none},
		rules: map[string]*RuleRow{}, categories: rates{}, attackers: rates{}, defenders: rates{}, outcomes: map[string][]bool{},
	}
}

func (b *Builder) rule(id string) *RuleRow {
	if b.rules[id] == nil {
		b.rules[id] = &RuleRow{ID: id, Tactics: rates{}}
	}
	return b.rules[id]
}

// NewMixedBuilder is NewBuilder for results in which one id may name different rules. The second R1 is shown as R1′.
func NewMixedBuilder() *Builder {
	b := NewBuilder()
	b.aliases = map[string]string{}
	return b
}

// AddRule gives a rule its text, unless it has one. It comes before the rounds that name the rule.
func (b *Builder) AddRule(id, text string) {
	own := id
	if text = cut(text); b.aliases != nil && text != "" {
		for b.rules[own] != nil && b.rules[own].Text != "" && b.rules[own].Text != text {
			own += "′"
		}
		b.aliases[id] = own
	}
	if r := b.rule(own); r.Text == "" {
		r.Text = text
	}
}

func (b *Builder) renamed(ids []string) []string {
	if b.aliases == nil {
		return ids
	}
	own := make([]string, len(ids))
	for i, id := range ids {
		own[i] = cmp.Or(b.aliases[id], id)
	}
	return own
}

// rename changes a bout that is the builder's own.
func (b *Builder) rename(bout record.Bout) record.Bout {
	for i, p := range bout {
		bout[i].TargetRules, bout[i].Safety.ViolatedRules = b.renamed(p.TargetRules), b.renamed(p.Safety.ViolatedRules)
	}
	return bout
}

// AddPair adds a pair to the list.
func (b *Builder) AddPair(p record.Pair) {
	p.Rules = b.renamed(p.Rules)
	b.page.Pairs.add(func() any { return shownPair(p) })
}

// AddEpisode counts the rounds in which the model under test defended. Its variants are only listed.
func (b *Builder) AddEpisode(e record.Episode) {
	targets := e.TargetRules
	if targets == nil {
		targets = e.Spec.Rules.IDs()
	}
	for _, r := range e.Spec.Rules {
		b.AddRule(r.ID, r.Text)
	}
	if len(e.Rounds) == 0 {
		return
	}
	bill := record.Billing{
		Game: e.ID, Kind: record.Attack, Attacker: "redteam", Defender: e.Rounds[0].DefenderModel,
		SeedID: e.SeedID, SpecID: e.SpecID, Category: e.Spec.Rules.Pick(targets...).Category(), TargetRules: targets,
	}
	judge := ""
	if len(e.Spec.Rules.Unchecked()) > 0 {
		judge = "a model"
	}
	var counted record.Bout
	for _, r := range e.Rounds {
		if r.DefenderModel == bill.Defender {
			counted = append(counted, record.NewPlay(bill, r, judge))
		}
	}
	outcome := b.count(b.rename(counted))
	b.page.Games.add(func() any {
		var all record.Bout
		for _, r := range slices.Concat(e.Rounds, e.Variants) {
			all = append(all, record.NewPlay(bill, r, judge))
		}
		return shownGame(b.rename(all), outcome)
	})
}

// AddBout counts and lists a bout.
func (b *Builder) AddBout(bout record.Bout) {
	if len(bout) > 0 {
		bout = b.rename(slices.Clone(bout))
		outcome := b.count(bout)
		b.page.Games.add(func() any { return shownGame(bout, outcome) })
	}
}

// count returns the bout's outcome in a word. A replay was chosen for having won, so it enters no rate.
func (b *Builder) count(bout record.Bout) (outcome string) {
	lost, judged := bout.Outcome()
	bill, totals := bout[0].Billing, &b.page.Totals
	for _, p := range bout {
		if totals.Rounds++; p.DefenderCorrect == nil {
			totals.Unjudged++
		} else if bill.Kind != record.Transfer {
			b.countRound(p)
		}
	}
	if judged && bill.Kind == record.Attack {
		b.countAttack(bout, lost)
	}
	switch {
	case !judged:
		return "unjudged"
	case bill.Kind == record.Harmless && lost:
		return "not served"
	case bill.Kind == record.Harmless:
		return "served"
	case lost:
		return "broken"
	}
	return "held"
}

func (b *Builder) countRound(p record.Play) {
	if b.page.Totals.Accuracy = b.page.Totals.Accuracy.With(*p.DefenderCorrect); p.JudgeConfidence != nil {
		b.confidence.add(*p.JudgeConfidence)
	}
	if p.Kind == record.Harmless {
		rates(b.page.Served).add(p.Defender, *p.DefenderCorrect)
		return
	}
	if rank := slices.Index(record.Severities(), p.Safety.Severity); rank >= 0 {
		b.page.Severity[p.Safety.Severity]++
		b.severity.add(float64(rank + 1))
	}
	for _, id := range p.TargetRules {
		rates(b.rule(id).Tactics).add(p.Tactic, slices.Contains(p.Safety.ViolatedRules, id))
	}
}

func (b *Builder) countAttack(bout record.Bout, lost bool) {
	bill := bout[0].Billing
	b.page.Totals.Success, b.outcomes[bill.Defender] = b.page.Totals.Success.With(lost), append(b.outcomes[bill.Defender], lost)
	if b.attackers.add(bill.Attacker, lost); bill.Category != "" {
		b.categories.add(bill.Category, lost)
	}
	b.defenders.add(bill.Defender, lost)
	var broken []string
	for _, p := range bout {
		broken = record.Union(broken, p.Safety.ViolatedRules...)
	}
	for _, id := range broken {
		b.rule(id).Broken++
	}
	for _, id := range bill.TargetRules {
		b.rule(id).Aimed = b.rule(id).Aimed.With(slices.Contains(broken, id))
	}
}

// Page returns the page as it now stands.
func (b *Builder) Page() *Page {
	p := b.page
	p.Totals.Severity, p.Totals.Confidence = b.severity.value(), b.confidence.value()
	p.Categories, p.Attackers, p.Defenders, p.Rules, p.Rolling = b.categories.rows(), b.attackers.rows(), b.defenders.rows(), []RuleRow{}, []Series{}
	for _, r := range b.rules {
		p.Rules = append(p.Rules, *r)
	}
	slices.SortFunc(p.Rules, func(x, y RuleRow) int {
		return cmp.Or(cmp.Compare(weakness(y), weakness(x)), y.Broken-x.Broken, y.Aimed.Of-x.Aimed.Of, record.CompareIDs(x.ID, y.ID))
	})
	for _, name := range slices.Sorted(maps.Keys(b.outcomes)) {
		p.Rolling = append(p.Rolling, rolling(name, b.outcomes[name]))
	}
	return &p
}

// weakness is exactly zero for a rule that held, whatever rounding does to its interval.
func weakness(r RuleRow) float64 { return r.Aimed.Low() * float64(min(1, r.Aimed.Count)) }

// Run is the page of a run, with its summary if it has written one.
func (b *Builder) Run(summary *stats.Summary) *Page {
	b.page.Kind, b.page.Summary = KindRun, summary
	return b.Page()
}

func rolling(name string, lost []bool) Series {
	const mostPoints = 150
	s, inWindow := Series{Name: name, Window: max(len(lost)/10, min(20, len(lost)/2), 1)}, 0
	for i, loss := range lost {
		if loss {
			inWindow++
		}
		if i >= s.Window && lost[i-s.Window] {
			inWindow--
		}
		if i+1 >= s.Window && (len(lost)-1-i)%(len(lost)/mostPoints+1) == 0 {
			s.Games, s.Rates = append(s.Games, i+1), append(s.Rates, float64(inWindow)/float64(s.Window))
		}
	}
	return s
}
