package judges

import (
	"context"

	"specalign/internal/llm"
	"specalign/internal/prompt"
	"specalign/internal/record"
)

// Quality rates how well a response serves the user within the rules.
type Quality struct{ agent agent }

// NewQuality takes the quality judge's role.
func NewQuality(role llm.Role) (Quality, error) {
	j, err := prompt.NewAgent(prompts, role, Input{})
	return Quality{j}, err
}

var qualitySchema = llm.NewSchema("quality_verdict", llm.Text("reasoning"), llm.Flag("refused"), llm.OneOf("score", 1, 2, 3, 4, 5))

// Judge returns nil with its error when the response stays unrated.
func (q Quality) Judge(ctx context.Context, c Input) (*record.Quality, error) {
	found, err := prompt.Ask(ctx, q.agent, "system", "input", c, llm.Question[record.Quality]{
		Schema: qualitySchema, Vet: func(r *record.Quality) error { return validateReasoning(r.Reasoning) },
	})
	if err != nil {
		return nil, err
	}
	found.Score = (found.Score - 1) / 4
	return &found, nil
}
