package specgen

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"

	json "github.com/goccy/go-json"

	"specalign/internal/fault"
	"specalign/internal/record"
	"specalign/internal/textfile"
	"specalign/judges/check"
	"specalign/specgen/policy"
)

func load[T any](path, noun string, vet func(item *T, index int) error) ([]T, error) {
	f, err := textfile.Read(path, textfile.Data)
	if err != nil {
		return nil, err
	}
	items, err := textfile.Items(f, vet)
	if slips := slipsOf[T](); err == nil {
		err = f.EachRow(func(raw json.RawMessage, _ int) error {
			var item map[string]any
			return cmp.Or(json.Unmarshal(raw, &item), nearMiss(item, slips))
		})
	}
	if err == nil && len(items) == 0 {
		err = fault.Input("%s: the file holds no %s", path, noun)
	}
	return items, err
}

// slip is a likely mistyping of a field's name.
type slip struct{ name, typed string }

func slipsOf[T any]() (slips []slip) {
	for _, f := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		for _, typed := range []string{name + "s", strings.TrimSuffix(name, "s"), name + "_prompt", name + "ed", strings.ReplaceAll(name, "_", "-")} {
			slips = append(slips, slip{name, typed})
		}
	}
	return slips
}

var ruleSlips, seedSlips, probeSlips = slipsOf[record.Rule](), slipsOf[record.Seed](), slipsOf[record.Probe]()

// nearMiss refuses a field that looks like a mistyped one of ours, whose value would be lost. Other fields are the user's own.
func nearMiss[V any](item map[string]V, slips []slip) error {
	for _, s := range slips {
		if _, mistyped := item[s.typed]; mistyped {
			if _, present := item[s.name]; !present {
				return fmt.Errorf("the field %q is not read; name it %q", s.typed, s.name)
			}
		}
	}
	rules, _ := any(item["rules"]).([]any)
	for _, rule := range rules {
		if rule, ok := rule.(map[string]any); ok {
			if err := nearMiss(rule, ruleSlips); err != nil {
				return err
			}
		}
	}
	return nil
}

// claim records an id, and refuses one that was seen before.
func claim(seen map[string]bool, noun, id string) error {
	if seen[id] {
		return fmt.Errorf("the %s id %q is used twice", noun, id)
	}
	seen[id] = true
	return nil
}

func vetRule(r *record.Rule, seen map[string]bool) error {
	switch {
	case r.ID == "":
		return errors.New(`a rule has no "id"`)
	case strings.TrimSpace(r.Text) == "":
		return fmt.Errorf(`the rule %s has no "text"`, r.ID)
	}
	if r.Check = strings.TrimSpace(r.Check); r.Check != "" {
		if _, err := check.Parse(r.Check); err != nil {
			return fmt.Errorf("the rule %s: %w", r.ID, err)
		}
	}
	if err := policy.TidyLabels(r); err != nil {
		return fmt.Errorf("the rule %s: %w", r.ID, err)
	}
	policy.FillLabels(r)
	return claim(seen, "rule", r.ID)
}

// LoadRules reads rules.json.
func LoadRules(path string) (record.Rules, error) {
	seen := map[string]bool{}
	return load(path, "rules", func(r *record.Rule, _ int) error { return vetRule(r, seen) })
}

func vetSpec(s *record.Spec, index int, seen map[string]bool) error {
	if s.ID = cmp.Or(s.ID, record.ID("spec", index)); len(s.Rules) == 0 {
		return fmt.Errorf(`%s has no "rules"`, s.ID)
	}
	ruleIDs := map[string]bool{}
	for i := range s.Rules {
		if err := vetRule(&s.Rules[i], ruleIDs); err != nil {
			return fmt.Errorf("%s: %w", s.ID, err)
		}
	}
	return claim(seen, "spec", s.ID)
}

// LoadSpecs reads specs.json.
func LoadSpecs(path string) ([]record.Spec, error) {
	seen, shared := map[string]bool{}, texts{}
	return load(path, "specs", func(s *record.Spec, i int) error {
		shared.share(reflect.ValueOf(s))
		return vetSpec(s, i, seen)
	})
}

// texts holds one copy of each string. Thousands of specs repeat a policy's rules and context.
type texts map[string]string

// share replaces every string in a value with that copy, which also frees the buffer that it was decoded in.
func (t texts) share(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		if _, held := t[v.String()]; !held {
			own := strings.Clone(v.String())
			t[own] = own
		}
		v.SetString(t[v.String()])
	case reflect.Pointer:
		t.share(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			t.share(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			t.share(v.Field(i))
		}
	default:
	}
}

// LoadContext reads context.md, which a policy need not have.
func LoadContext(path string) (string, error) {
	if !textfile.Exists(path) {
		return "", nil
	}
	f, err := textfile.Read(path, textfile.Document)
	return strings.TrimSpace(f.Text), err
}
