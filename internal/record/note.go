package record

// The kinds of note.
const (
	SetAside      = "set_aside"
	ReadAsContext = "context"
	NeedsTools    = "needs_tools"
	Duplicate     = "duplicate"
	Contradiction = "contradiction"
)

// Note is something that a policy's author should know about how it was read.
type Note struct {
	Kind string `json:"kind"`
	// Reason says why text was set aside or taken for context.
	Reason string   `json:"reason,omitempty"`
	Rules  []string `json:"rules,omitempty"`
	Text   string   `json:"text"`
	Source Source   `json:"source"`
}
