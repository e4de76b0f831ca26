package config

import (
	"fmt"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"specalign/internal/fault"
	"specalign/internal/llm"
)

func nameOf(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return strings.TrimPrefix(name, "-")
}

// fields returns the keys of a section.
func fields(t reflect.Type) map[string]reflect.StructField {
	byName := map[string]reflect.StructField{}
	for _, f := range reflect.VisibleFields(t) {
		if name := nameOf(f); name != "" {
			byName[name] = f
		}
	}
	return byName
}

// isSection reports whether a type holds further keys, as opposed to being one value.
func isSection(t reflect.Type) bool {
	return t.Kind() == reflect.Struct || t.Kind() == reflect.Map && t.Elem().Kind() == reflect.Struct
}

// split cuts a flat key, such as roles_safety_judge_model or prices.gpt-4.1.input, into a path.
// Names hold the separator too, so the config's own shape decides where the cuts go.
func split(t reflect.Type, key, separator string) ([]string, bool) {
	if t == extraBodyType { // its field names contain underscores, so only a dot nests
		path := strings.Split(key, ".")
		return path, !slices.Contains(path, "")
	}
	if !isSection(t) {
		return nil, false
	}
	for end := range len(key) + 1 {
		if end == 0 || end < len(key) && !strings.HasPrefix(key[end:], separator) {
			continue
		}
		inner, known := child(t, key[:end])
		if !known {
			continue
		}
		if end == len(key) {
			return []string{key}, true
		}
		if rest, ok := split(inner, key[end+len(separator):], separator); ok {
			return append([]string{key[:end]}, rest...), true
		}
	}
	return nil, false
}

func child(t reflect.Type, name string) (reflect.Type, bool) {
	if t.Kind() == reflect.Interface { // a value inside extra_body
		return t, true
	}
	if t.Kind() == reflect.Map {
		return t.Elem(), t.Elem() != reflect.TypeFor[Role]() || slices.Contains(llm.Jobs(), name)
	}
	f, ok := fields(t)[name]
	return f.Type, ok
}

// allKeys lists the valid keys under t. Where the user chooses a name, it takes the one in typed.
func allKeys(t reflect.Type, typed []string) []string {
	if !isSection(t) {
		return nil
	}
	names := []string{"NAME"}
	switch {
	case t.Kind() == reflect.Struct:
		names = slices.Sorted(maps.Keys(fields(t)))
	case t.Elem() == reflect.TypeFor[Role]():
		names = llm.Jobs()
	case len(typed) > 0:
		names = typed[:1]
	}
	var keys []string
	for _, name := range names {
		inner, _ := child(t, name)
		if t.Kind() == reflect.Struct || t.Elem() == reflect.TypeFor[Role]() { // a name of the user's own is no key by itself
			keys = append(keys, name)
		}
		for _, key := range allKeys(inner, typed[min(1, len(typed)):]) {
			keys = append(keys, name+"."+key)
		}
	}
	return keys
}

// nearestKey prefers a longer key in the same place, then one of the same name in another section, then one whose name starts so,
// since misplacing or shortening one is as common as mistyping it.
func nearestKey(typed []string) string {
	if len(typed) > 1 && typed[0] == "roles" && strings.HasPrefix(typed[1], "judge") {
		typed = slices.Concat(typed[:1], []string{llm.SafetyJudge}, typed[2:])
	}
	name := "." + typed[len(typed)-1]
	if name == ".base_url" && typed[0] != "providers" {
		return "providers.openai.base_url"
	}
	keys := allKeys(reflect.TypeFor[Config](), typed)
	for _, match := range []func(key string) bool{
		func(key string) bool { return strings.HasPrefix(key, strings.Join(typed, ".")+"_") },
		func(key string) bool { return strings.EqualFold(path.Ext(key), name) },
		func(key string) bool { return strings.HasPrefix(path.Ext(key), name) },
	} {
		if same := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !match(key) }); len(same) > 0 {
			keys = same
			break
		}
	}
	return fault.Nearest(strings.Join(typed, "."), keys)
}

// KeyAdvice is for someone who tries to give an API key as a setting.
const KeyAdvice = "an API key goes in the environment or in .env, as OPENAI_API_KEY or the variable that the provider's api_key_env names"

var secretName = regexp.MustCompile(`(?i)^(.*api.?key|(access|auth|bearer).?(key|token)|key|token|secret|password|authorization)$`)

// NamesSecret reports whether a field or a flag is named like one that holds a key.
func NamesSecret(name string) bool { return secretName.MatchString(name) }

func unknownKey(typed []string) error {
	if NamesSecret(typed[len(typed)-1]) {
		return fmt.Errorf("unknown key %q; %s", strings.Join(typed, "."), KeyAdvice)
	}
	return fmt.Errorf("unknown key %q; the nearest valid key is %q", strings.Join(typed, "."), nearestKey(typed))
}
