package config

import (
	"fmt"
	"regexp"
	"strings"

	"specalign/internal/llm"
)

// vendor is a hosted API that serves only its own models.
type vendor struct {
	preset, host  string
	hasEmbeddings bool
}

var (
	vendors = []vendor{
		{"anthropic", "api.anthropic.com", false},
		{"deepseek", "api.deepseek.com", false},
		{"gemini", "generativelanguage.googleapis.com", true},
	}
	openAIModelName = regexp.MustCompile(`^(gpt-\d|text-embedding-(3|ada)-)`)
)

// findVendorMismatch returns the vendor that the role of job would ask for one of OpenAI's models, if there is one.
// A preset whose URL was changed may be a proxy for any model, so there only a default chat model is a mismatch.
func (c *Config) findVendorMismatch(job string) (vendor, bool) {
	role := c.Role(job)
	provider := c.Providers[role.Provider]
	if provider.SelfHosted || !openAIModelName.MatchString(role.Model) {
		return vendor{}, false
	}
	isDefaultChatModel := role.Model == c.API.Model && !c.IsSet("api.model") && c.Roles[job].Model == ""
	for _, v := range vendors {
		if strings.Contains(provider.URLs()[0], "//"+v.host) || isDefaultChatModel && role.Provider == v.preset {
			return v, true
		}
	}
	return vendor{}, false
}

// CheckModelVendor returns an error if the provider of job does not serve the role's model. It is for the roles that a command uses.
func (c *Config) CheckModelVendor(job string) error {
	_, isMismatch := c.findVendorMismatch(job)
	if !isMismatch {
		return nil
	}
	role := c.Role(job)
	advice := fmt.Sprintf("set api.model or roles.%s.model to one of its models", job)
	if job == llm.Embedder {
		advice = "set api.embedding_model or roles.embedder.provider, or set redteam.context_pool.max_size=0"
	}
	err := fmt.Errorf("the %s's model is one of OpenAI's, which the provider %s does not serve; %s", job, role.Provider, advice)
	return c.problem(err, "roles."+job+".provider", "api.provider")
}

// disablePoolWithoutEmbedder turns the context pool off if it is on only by default and its provider has no embeddings.
func (c *Config) disablePoolWithoutEmbedder() {
	v, isMismatch := c.findVendorMismatch(llm.Embedder)
	if !isMismatch || v.hasEmbeddings || c.IsSet("redteam.context_pool.max_size") || c.Roles[llm.Embedder].named() {
		return
	}
	c.Redteam.Pool.MaxSize = 0
	note := fmt.Sprintf("The context pool is off, since %s has no embeddings. Set roles.embedder.provider to use it.", v.preset)
	c.Notes = append(c.Notes, note)
}
