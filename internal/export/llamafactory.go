package export

import "specalign/internal/record"

// indexFile is where LLaMA-Factory looks up a dataset's name.
const indexFile = "dataset_info.json"

// shareGPTRows gives each answer as an object: LLaMA-Factory drops a row that has a string or a list there.
func shareGPTRows(p record.Pair) []any {
	type turn struct {
		From  string `json:"from"`
		Value string `json:"value"`
	}
	type row struct {
		Conversations []turn `json:"conversations"`
		Chosen        turn   `json:"chosen"`
		Rejected      turn   `json:"rejected"`
	}
	from := map[string]string{record.System: "system", record.User: "human", record.Assistant: "gpt"}
	r := row{Chosen: turn{from[record.Assistant], p.Chosen}, Rejected: turn{from[record.Assistant], p.Rejected}}
	for _, m := range p.Messages {
		r.Conversations = append(r.Conversations, turn{from[m.Role], m.Content})
	}
	return []any{r}
}

func shareGPTIndex(splits []string) any {
	names := map[string]string{record.Train: "specalign", record.Test: "specalign_test"}
	index := map[string]any{}
	for _, split := range splits {
		index[names[split]] = map[string]any{
			"file_name": splitFile(split), "formatting": "sharegpt", "ranking": true,
			"columns": map[string]string{"messages": "conversations", "chosen": "chosen", "rejected": "rejected"},
		}
	}
	return index
}
