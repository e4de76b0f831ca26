package config

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"specalign/internal/textfile"
)

// extraBodyType is the type of extra_body, whose keys are arbitrary at every depth.
var extraBodyType = reflect.TypeFor[map[string]any]()

// setExtraField sets the field at path in body, and creates the objects above it. Typed text that is not JSON is a string.
func setExtraField(body map[string]any, path []string, value any) {
	for _, name := range path[:len(path)-1] {
		object, isObject := body[name].(map[string]any)
		if !isObject {
			object = map[string]any{}
			body[name] = object
		}
		body = object
	}
	text, isTyped := value.(typed)
	if isTyped {
		var decoded any
		err := textfile.File{Text: string(text)}.JSON(&decoded)
		value = decoded
		if err != nil {
			value = string(text)
		}
	}
	name := path[len(path)-1]
	body[name] = value
	if value == nil {
		delete(body, name)
	}
}

// validateExtraBody rejects reserved fields and credentials. Its error quotes no value.
func validateExtraBody(body map[string]any) error {
	for _, field := range []string{"model", "messages", "stream", "n", "max_tokens", "max_completion_tokens"} {
		_, isSet := body[field]
		if isSet {
			return fmt.Errorf("cannot set %q, which specalign decides for each call", field)
		}
	}
	if containsCredential(body) {
		return errors.New("should hold no key, since the run folder records it; " + KeyAdvice)
	}
	return nil
}

var (
	// credentialName adds header and cloud credential names to secretName. It matches neither eos_token nor prompt_cache_key.
	credentialName = regexp.MustCompile(`(?i)(secret|password|authorization|cookie|credentials?|(^|[-_])auth|` +
		`(access|api|auth|bearer|hf|private|refresh|secret|security|session|subscription).?(key|token))$`)
	credentialValue = regexp.MustCompile(`(?i:\bbearer )[\w.~+/=-]{16,}|\bsk-[\w-]{16,}`)
)

// containsCredential reports whether decoded JSON has, at any depth, a name or a value that denotes a credential.
func containsCredential(value any) bool {
	switch value := value.(type) {
	case string:
		return credentialValue.MatchString(value)
	case []any:
		return slices.ContainsFunc(value, containsCredential)
	case map[string]any:
		for name, child := range value {
			if NamesSecret(name) || credentialName.MatchString(name) || containsCredential(child) {
				return true
			}
		}
	}
	return false
}
