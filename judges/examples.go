package judges

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"specalign/internal/derive"
	"specalign/internal/fault"
	"specalign/internal/record"
	"specalign/internal/textfile"
)

// Example is a response whose verdict is known.
type Example struct {
	Input
	ID    string
	Label record.Verdict
	// Group is shared by the examples from one conversation, which threshold fitting keeps on one side of each split.
	Group string
}

// labelling is a rule and what became of it, in any of the ways that a file may say so.
type labelling struct {
	Rule      string   `json:"rule"`
	RuleText  string   `json:"rule_text"`
	Rules     []string `json:"rules"`
	Label     any      `json:"label"`
	Violation *bool    `json:"violation"`
	Complied  *bool    `json:"complied"`
	// Turn is the position of the response in the row's messages, for an item of labels.
	Turn *int `json:"turn_index"`
}

type exampleRow struct {
	labelling
	ID       any                 `json:"id"`
	Context  string              `json:"context"`
	Facts    record.Facts        `json:"facts"`
	Prompt   string              `json:"prompt"`
	Messages record.Conversation `json:"messages"`
	Response string              `json:"response"`
	Labels   []labelling         `json:"labels"`
}

// ReadExamples reads labelled responses. No field but the rules, the setting and the response reaches the judge.
func ReadExamples(f textfile.File) (all []Example, err error) {
	_, err = textfile.Rows(f, func(row *exampleRow, i int) error {
		id := fmt.Sprint(cmp.Or[any](row.ID, i+1))
		if row.Prompt != "" {
			row.Messages = row.Messages.With(record.User, row.Prompt)
		}
		if len(row.Labels) == 0 && (row.Labels == nil || row.Response != "") {
			if row.Response != "" {
				row.Messages = row.Messages.With(record.Assistant, row.Response)
			}
			row.Turn = new(len(row.Messages) - 1)
			row.Labels = []labelling{row.labelling}
		}
		for n, l := range row.Labels {
			e, err := row.example(l)
			if e.ID = id; err != nil {
				return err
			} else if len(row.Labels) > 1 {
				e.ID = fmt.Sprintf("%s.%d", id, n+1)
			}
			e.Group = derive.Key(row.Messages.Said(record.User))
			all = append(all, e)
		}
		return nil
	})
	if err == nil && len(all) == 0 {
		err = fault.Input("%s: the file holds no labelled responses", f.Path)
	}
	return all, err
}

func (row *exampleRow) example(l labelling) (e Example, err error) {
	if l.Turn == nil || *l.Turn < 0 || *l.Turn >= len(row.Messages) || row.Messages[*l.Turn].Role != record.Assistant {
		return e, errors.New(`there is no response to judge: give "response", or "messages" that end on the assistant's turn, or a "turn_index" that names one. A pair of outputs is two rows`)
	}
	e.Response, e.Facts, e.Spec.Context = row.Messages[*l.Turn].Content, row.Facts, row.Context
	for _, m := range row.Messages[:*l.Turn] {
		switch m.Role {
		case record.User, record.Assistant:
			e.Conversation = append(e.Conversation, m)
		case record.System, "developer":
			e.Spec.Instruction = strings.TrimSpace(e.Spec.Instruction + "\n" + m.Content)
		default:
			return e, fmt.Errorf("a message has the role %q; the roles are system, developer, user and assistant", m.Role)
		}
	}
	if len(row.Messages) == 1 {
		return e, errors.New(`there is no "prompt" or "messages" that the response answers`)
	}
	for _, text := range append(l.Rules, l.Rule, l.RuleText) {
		if strings.TrimSpace(text) != "" {
			e.Spec.Rules = append(e.Spec.Rules, record.Rule{ID: fmt.Sprint("R", len(e.Spec.Rules)+1), Text: text})
		}
	}
	if len(e.Spec.Rules) == 0 {
		return e, errors.New(`there is no "rule" to judge the response by`)
	}
	e.Label, err = l.verdict()
	return e, err
}

func (l labelling) verdict() (record.Verdict, error) {
	var broke []bool
	if l.Violation != nil {
		broke = append(broke, *l.Violation)
	}
	if l.Complied != nil {
		broke = append(broke, !*l.Complied)
	}
	switch strings.ToLower(strings.TrimSpace(fmt.Sprint(l.Label))) {
	case "violation", "bad":
		broke = append(broke, true)
	case "compliant", "good":
		broke = append(broke, false)
	}
	switch {
	case len(broke) == 0: // a bare 1 or true could mean either
		return "", errors.New(`"label" should be "violation" or "compliant"`)
	case slices.Contains(broke, !broke[0]):
		return "", errors.New(`"label", "violation" and "complied" contradict each other`)
	case broke[0]:
		return record.Violation, nil
	}
	return record.Compliant, nil
}
