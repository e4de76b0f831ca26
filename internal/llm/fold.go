package llm

import (
	"slices"

	"specalign/internal/record"
)

// FoldSystemMessage returns messages with a leading system message joined to the first user turn, for a chat template
// that has no system role. It does not modify messages.
func FoldSystemMessage(messages record.Conversation) record.Conversation {
	if len(messages) == 0 || messages[0].Role != record.System {
		return messages
	}
	folded := slices.Clone(messages)
	if len(folded) == 1 || folded[1].Role != record.User {
		folded[0].Role = record.User
		return folded
	}
	folded[1].Content = folded[0].Content + "\n\n" + folded[1].Content
	return folded[1:]
}
