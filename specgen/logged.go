package specgen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	json "github.com/goccy/go-json"

	"specalign/internal/record"
)

// loggedTurn is a message in OpenAI's form or in ShareGPT's.
type loggedTurn struct {
	Role    string  `json:"role"`
	From    string  `json:"from"`
	Content content `json:"content"`
	Value   content `json:"value"`
}

// content is text, or the text among a list of parts.
type content string

func (c *content) UnmarshalJSON(b []byte) error {
	var parts []struct {
		Text string `json:"text"`
	}
	if json.Unmarshal(b, &parts) != nil {
		return json.Unmarshal(b, (*string)(c))
	}
	for _, p := range parts {
		*c += content(p.Text + "\n")
	}
	return nil
}

// takeConversation removes a logged conversation from an item. It returns it from the user's first turn to their last, with the speakers alternating.
func (s *SeedFile) takeConversation(item fields) (turns record.Conversation, err error) {
	names := []string{"messages", "conversations", "conversation", "prompt"}
	at := slices.IndexFunc(names, func(name string) bool { return len(item[name]) > 0 && item[name][0] == '[' })
	if at < 0 {
		return nil, nil
	}
	var logged []loggedTurn
	if json.Unmarshal(item[names[at]], &logged) != nil {
		return nil, fmt.Errorf(`%s should be a list of {"role", "content"}`, names[at])
	}
	delete(item, names[at])
	for _, turn := range logged {
		role, text := strings.ToLower(cmp.Or(turn.Role, turn.From)), strings.TrimSpace(string(cmp.Or(turn.Content, turn.Value)))
		switch role {
		case record.User, "human", "customer":
			role = record.User
		case record.Assistant, "gpt", "ai", "bot", "model", "agent":
			role = record.Assistant
		case record.System, "developer", "tool", "function":
			s.Unread++
			continue
		default:
			return nil, fmt.Errorf("a message has the role %q; it should be user, assistant, system or tool", role)
		}
		switch last := len(turns) - 1; {
		case text == "", last < 0 && role == record.Assistant:
		case last >= 0 && turns[last].Role == role:
			turns[last].Content += "\n\n" + text
		default:
			turns = append(turns, record.Message{Role: role, Content: text})
		}
	}
	if len(turns) == 0 {
		return nil, fmt.Errorf("%s has no turn of the user's", names[at])
	}
	if len(turns)%2 == 0 { // the model under test gives the last answer afresh
		turns = turns[:len(turns)-1]
	}
	return turns, nil
}
