package specgen

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"specalign/internal/config"
	"specalign/internal/llm"
	"specalign/internal/prompt"
	"specalign/internal/record"
	"specalign/internal/words"
	"specalign/specgen/policy"
)

type label struct {
	Kind      string `json:"kind"`
	Stage     string `json:"stage"`
	Direction string `json:"direction"`
	Category  string `json:"category"`
	Family    string `json:"family"`
	Qualifies bool   `json:"qualifies_previous"`
}

var labelSchema = llm.NewSchema("rule_label", llm.OneOf("kind", "rule", "context"), llm.OneOf("stage", record.Stages()...),
	llm.OneOf("direction", record.Directions()...), llm.Text("category"), llm.Text("family"), llm.Flag("qualifies_previous"))

// Reading is what was made of a policy.
type Reading struct {
	Rules   record.Rules  `json:"rules"`
	Context string        `json:"context"`
	Notes   []record.Note `json:"-"`
}

// Rules separates a policy's rules from its context, and labels them. Labels in the file win,
// and a rule keeps the id that it had among the earlier ones.
func (g *Generator) Rules(ctx context.Context, p *policy.Policy, earlier record.Rules) (r Reading, err error) {
	passages := slices.Clone(p.Passages)
	if g.Settings.UseModel == config.Always {
		unusable, err := llm.Each(ctx, len(passages), g.Progress, func(ctx context.Context, i int) error { return g.label(ctx, &passages[i], p.Passages[:i]) })
		if err != nil {
			return r, err
		}
		if len(unusable) > 0 {
			g.log.Warn(fmt.Sprintf("%d passages are labelled by structure alone, since %v.", len(unusable), unusable[0]))
		}
	}
	if r.Rules, r.Context = policy.Assemble(passages, earlier); len(r.Rules) == 0 {
		return r, p.NoRules()
	}
	if unsettled := r.Rules.Unchecked().Where(func(r record.Rule) bool { return r.Check != "" }); len(unsettled) > 0 {
		g.log.Warn(fmt.Sprintf("A judge, not the check, decides %s: each is in a group with a rule that has no check, and may be its exception.",
			strings.Join(unsettled.IDs(), ", ")))
	}
	r.Notes = append([]record.Note{}, policy.Review(r.Rules)...)
	for i, passage := range passages {
		if !passage.IsRule {
			reason := "structure"
			if p.Passages[i].IsRule {
				reason = "generator"
			}
			r.Notes = append(r.Notes, record.Note{Kind: record.ReadAsContext, Reason: reason, Text: words.Clip(passage.Text, 120), Source: passage.Source})
		}
	}
	r.Notes = append(r.Notes, p.Asides...)
	return r, nil
}

func (g *Generator) label(ctx context.Context, p *policy.Passage, before []policy.Passage) error {
	// Prose comes in pieces shorter than this. A longer list or table is labelled by its start.
	const mostShown, longestName = 2400, 60
	if p.Complete() {
		return nil
	}
	// The question holds no line or id, so that an edit elsewhere in the file does not change it.
	v := view{Rule: record.Rule{Text: p.Text, Source: record.Source{Headings: words.Clip(p.Source.Headings, mostShown/8)}}}
	whole := len(p.Text) <= mostShown
	if !whole {
		v.Rule.Text = words.Clip(p.Text, mostShown)
	}
	if n := len(before); n > 0 && before[n-1].Source.Headings == p.Source.Headings && before[n-1].Source.File == p.Source.File {
		v.Previous = words.Clip(before[n-1].Text, mostShown/2)
	}
	l, err := prompt.Ask(ctx, g.at(0), "label", "label_input", v, llm.Question[label]{Schema: labelSchema})
	if err != nil {
		return err
	}
	p.Decide(l.Kind == "rule" || p.IsRule && !whole)
	if l.Qualifies && v.Previous != "" && p.Group == "" {
		p.Binds = max(p.Binds, 1)
	}
	p.Stage, p.Direction = cmp.Or(p.Stage, l.Stage), cmp.Or(p.Direction, l.Direction)
	p.Category, p.Family = cmp.Or(p.Category, words.Clip(l.Category, longestName)), cmp.Or(p.Family, words.Clip(l.Family, longestName))
	return nil
}
