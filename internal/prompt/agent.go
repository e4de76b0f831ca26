package prompt

import (
	"context"
	"io/fs"

	"specalign/internal/llm"
)

// Agent is a role with its prompt, whose templates see a V. It is a value: change a copy freely.
type Agent[V any] struct {
	llm.Role
	*Prompt[V]
}

// NewAgent loads a role's prompt, as Load does.
func NewAgent[V any](builtin fs.FS, role llm.Role, sample V) (Agent[V], error) {
	p, err := Load(builtin, role.Job, role.PromptFile, sample)
	return Agent[V]{role, p}, err
}

// Identity is everything about the agent that shapes its replies.
func (a Agent[V]) Identity() any { return []any{a.Role, a.Key} }

// Ask renders two blocks as the question's messages, and puts it.
func Ask[T, V any](ctx context.Context, a Agent[V], system, user string, view V, q llm.Question[T]) (reply T, err error) {
	if q.Messages, err = a.Messages(system, user, view); err != nil {
		return reply, err
	}
	return llm.Ask(ctx, a.Role, q)
}
