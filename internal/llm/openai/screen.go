package openai

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	json "github.com/goccy/go-json"

	"specalign/internal/llm"
)

// screen posts a message to a guard's route. go-openai knows only one of them, and there only OpenAI's own models.
func (p *Provider) screen(ctx context.Context, s *server, req llm.Request, ex *exchange) (llm.Reply, error) {
	if ex.fields = (map[string]any{"model": req.Served, "input": req.Messages.Last()}); req.Route == llm.Predict {
		ex.fields = map[string]any{"inputs": req.Messages.Last()}
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(s.url, "/")+"/"+req.Route, nil)
	if err != nil {
		return llm.Reply{}, err
	}
	if post.Header.Set("Content-Type", "application/json"); p.opts.Key != "" {
		post.Header.Set("Authorization", "Bearer "+p.opts.Key)
	}
	if _, err := p.doer.Do(post); err != nil { // the doer has read and closed the body
		return llm.Reply{}, err
	}
	var failed struct{ Error any }
	switch {
	case ex.status != http.StatusOK:
		return llm.Reply{}, fmt.Errorf("status %d", ex.status)
	case !json.Valid(ex.body), json.Unmarshal(ex.body, &failed) == nil && failed.Error != nil:
		return llm.Reply{}, errors.New("the reply holds no answer")
	}
	return llm.Reply{Text: string(ex.body), Finish: llm.Complete, Usage: llm.Usage{Input: llm.Tokens(req.Bytes()), Estimated: true}}, nil
}
