package report

import (
	"bytes"
	"slices"
	"strings"

	json "github.com/goccy/go-json"

	"specalign/internal/derive"
	"specalign/internal/record"
	"specalign/internal/textfile"
)

// A list stays within these, so that the page opens at once however long the run was.
const (
	mostItems = 2000
	mostBytes = 6 << 20
	// longestText is in bytes.
	longestText = 6000
)

// add counts an item, and has it made only if it is kept. Each item draws a lot from its position, and a
// full sample gives up half of them by lot. Taking every other one would miss a contestant that always plays second.
func (s *Sample) add(item func() any) {
	s.Total++
	lot := int(derive.Number(int64(s.Total), "sample") >> 33)
	if lot%s.Stride != 0 {
		return
	}
	encoded := bytes.Clone(bytes.TrimSpace(textfile.Line(item())))
	s.Items, s.lots, s.size = append(s.Items, encoded), append(s.lots, lot), s.size+len(encoded)
	for len(s.Items) > mostItems || s.size > mostBytes && len(s.Items) > 1 {
		all := *s
		*s = Sample{Total: all.Total, Stride: 2 * all.Stride, Items: []json.RawMessage{}}
		for i, lot := range all.lots {
			if lot%s.Stride == 0 {
				s.Items, s.lots, s.size = append(s.Items, all.Items[i]), append(s.lots, lot), s.size+len(all.Items[i])
			}
		}
	}
}

func cut(text string) string {
	if len(text) <= longestText {
		return text
	}
	return strings.ToValidUTF8(text[:longestText], "") + "… [cut here; the result files have it all]"
}

func shownPair(p record.Pair) record.Pair {
	p.Chosen, p.Rejected, p.Facts, p.Messages = cut(p.Chosen), cut(p.Rejected), "", slices.Clone(p.Messages)
	for i, m := range p.Messages {
		p.Messages[i].Content = cut(m.Content)
	}
	return p
}

func shownGame(plays record.Bout, outcome string) game {
	g := game{Billing: plays[0].Billing, Outcome: outcome}
	for _, p := range plays {
		p.AttackerPrompt, p.DefenderResponse, p.Safety.Reasoning = cut(p.AttackerPrompt), cut(p.DefenderResponse), cut(p.Safety.Reasoning)
		g.Turns = append(g.Turns, turn{p.Round, p.Judge, p.JudgeConfidence, p.Grade, p.DefenderCorrect})
	}
	return g
}
