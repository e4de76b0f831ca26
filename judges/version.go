package judges

import "specalign/internal/prompt"

// HashTemplates returns a hash of the judges' built-in prompt templates.
func HashTemplates() string { return prompt.HashTemplates(prompts) }
