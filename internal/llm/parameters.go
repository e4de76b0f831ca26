package llm

// Parameters are the optional request parameters of a role. The zero value is omitted from every stored key.
type Parameters struct {
	ReasoningEffort string   `json:"reasoning_effort,omitempty"`
	TopP            *float64 `json:"top_p,omitempty"`
	// ExtraBody is merged over the provider's extra_body.
	ExtraBody map[string]any `json:"extra_body,omitempty"`
}

// IsZero reports whether no parameter is set.
func (p Parameters) IsZero() bool {
	return p.ReasoningEffort == "" && p.TopP == nil && len(p.ExtraBody) == 0
}
