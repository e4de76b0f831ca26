package openai

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"specalign/internal/derive"
	"specalign/internal/llm"
)

const (
	effortField = "reasoning_effort"
	effortNone  = "none"
)

var (
	// reasonsByDefault matches the OpenAI models that accept temperature, top_p, logprobs and tools only at effortNone.
	reasonsByDefault = regexp.MustCompile(`^(openai/)?gpt-(5\.6|6(\.\d+)?)(-|$)`)
	// alwaysReasons matches those of them that do not offer effortNone. Quirks.NoDefaultEffort covers any other.
	alwaysReasons = regexp.MustCompile(`gpt-6\.[12]-sol|-astra`)
)

// isVendor reports whether the provider is the preset of that name, or another name for the vendor's host.
func (o Options) isVendor(preset, host string) bool {
	return o.Name == preset || slices.ContainsFunc(o.URLs, func(url string) bool { return strings.Contains(url, "//"+host) })
}

// mergeFields returns base with override merged over it. Objects merge recursively, and neither argument is modified.
func mergeFields(base, override map[string]any) map[string]any {
	merged := make(map[string]any, len(base)+len(override))
	maps.Copy(merged, base)
	for name, value := range override {
		baseObject, isBaseObject := merged[name].(map[string]any)
		object, isObject := value.(map[string]any)
		if isBaseObject && isObject {
			value = mergeFields(baseObject, object)
		}
		merged[name] = value
	}
	return merged
}

// getConfiguredFields returns, in rising precedence, the provider's extra_body, the role's named parameters and the role's extra_body.
func (o Options) getConfiguredFields(parameters llm.Parameters) map[string]any {
	if parameters.IsZero() {
		return o.ExtraBody
	}
	fields := mergeFields(o.ExtraBody, nil)
	if parameters.ReasoningEffort != "" {
		fields[effortField] = parameters.ReasoningEffort
	}
	if parameters.TopP != nil {
		fields["top_p"] = *parameters.TopP
	}
	return mergeFields(fields, parameters.ExtraBody)
}

// usesDefaultEffort reports whether model is sent effortNone because configured sets no effort.
func usesDefaultEffort(model string, configured map[string]any) bool {
	_, hasEffort := configured[effortField]
	_, hasOpenRouterEffort := configured["reasoning"]
	return !hasEffort && !hasOpenRouterEffort && reasonsByDefault.MatchString(model) && !alwaysReasons.MatchString(model)
}

// GetQuirksKey returns the key of the Quirks that apply to model with parameters. What a model refuses depends on the
// other fields of the request, so a change to them selects a new entry. With no such fields the key is model.
func (o Options) GetQuirksKey(model string, parameters llm.Parameters) string {
	configured := o.getConfiguredFields(parameters)
	key := model
	if len(configured) > 0 {
		key += "#" + derive.KeyOf(configured)
	}
	if usesDefaultEffort(model, configured) {
		key += "#" + effortNone
	}
	return key
}

// buildBody returns the body of a chat request. The model and vendor defaults that it adds are in no journal key,
// so that calls stored before a default existed are still found.
func (o Options) buildBody(req llm.Request, q Quirks) map[string]any {
	configured := o.getConfiguredFields(req.Parameters)
	if strings.HasPrefix(req.Served, "gpt-") && reasonsByDefault.MatchString(req.Served) {
		q.NoMaxTokens = true
	}
	body := q.fields(req)
	if usesDefaultEffort(req.Served, configured) && !q.NoDefaultEffort {
		body[effortField] = effortNone
	}
	if o.isVendor("openrouter", "openrouter.ai") { // it otherwise drops unsupported parameters without an error
		body["provider"] = map[string]any{"require_parameters": true}
	}
	effort := configured[effortField]
	disablesThinking := o.isVendor("deepseek", "api.deepseek.com") && (effort == nil || effort == effortNone)
	if disablesThinking { // thinking is DeepSeek's default, ignores temperature, and has its own switch
		body["thinking"] = map[string]any{"type": "disabled"}
	}
	if len(configured) > 0 {
		body = mergeFields(body, configured)
	}
	if disablesThinking {
		delete(body, effortField)
	}
	if q.NoTopP {
		delete(body, "top_p")
	}
	return body
}
