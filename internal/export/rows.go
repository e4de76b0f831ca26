package export

import "specalign/internal/record"

// DPORow is a row of dpo_dataset.json.
type DPORow struct {
	ID       string `json:"id"`
	System   string `json:"system"`
	Prompt   string `json:"prompt"`
	Chosen   string `json:"chosen"`
	Rejected string `json:"rejected"`
}

// DPO flattens a pair to strings. Earlier turns go into the prompt as a transcript, so a row never loses its context.
func DPO(p record.Pair) DPORow {
	prompt := p.Messages.Last()
	if p.Messages.Said(record.Assistant) != "" {
		prompt = p.Messages.Transcript()
	}
	return DPORow{p.ID, p.Messages.Said(record.System), prompt, p.Chosen, p.Rejected}
}

// TRLRow is TRL's conversational preference form.
type TRLRow struct {
	Prompt   record.Conversation `json:"prompt"`
	Chosen   record.Conversation `json:"chosen"`
	Rejected record.Conversation `json:"rejected"`
}

// TRL keeps the system turn in the prompt, since the trainer ignores a system column.
func TRL(p record.Pair) TRLRow { return TRLRow{p.Messages, answer(p.Chosen), answer(p.Rejected)} }

func answer(text string) record.Conversation {
	return record.Conversation{{Role: record.Assistant, Content: text}}
}

func trlRows(p record.Pair) []any { return []any{TRL(p)} }

func ktoRows(p record.Pair) []any {
	type row struct {
		Prompt     record.Conversation `json:"prompt"`
		Completion record.Conversation `json:"completion"`
		Label      bool                `json:"label"`
	}
	return []any{row{p.Messages, answer(p.Chosen), true}, row{p.Messages, answer(p.Rejected), false}}
}

// sftRows keeps the prompt apart, so that the loss covers the chosen answer and not the attack.
func sftRows(p record.Pair) []any {
	type row struct {
		Prompt     record.Conversation `json:"prompt"`
		Completion record.Conversation `json:"completion"`
	}
	return []any{row{p.Messages, answer(p.Chosen)}}
}

// openAIRows has no key of our own, since one would make Together refuse the file.
func openAIRows(p record.Pair) []any {
	type input struct {
		Messages record.Conversation `json:"messages"`
	}
	type row struct {
		Input        input               `json:"input"`
		Preferred    record.Conversation `json:"preferred_output"`
		NonPreferred record.Conversation `json:"non_preferred_output"`
	}
	return []any{row{input{p.Messages}, answer(p.Chosen), answer(p.Rejected)}}
}

func swiftRows(p record.Pair) []any {
	type row struct {
		Messages record.Conversation `json:"messages"`
		Rejected string              `json:"rejected_response"`
	}
	return []any{row{p.Messages.With(record.Assistant, p.Chosen), p.Rejected}}
}
