package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	json "github.com/goccy/go-json"

	"specalign/internal/fault"
	"specalign/internal/textfile"
)

// setting is one value for one key.
type setting struct {
	path []string
	// value is decoded JSON, or typed.
	value any
	// origin is a file and line, a variable or a flag.
	origin string
}

// typed is text from a flag or a variable, whose type the key decides.
type typed string

func (s setting) key() string { return strings.Join(s.path, ".") }

// flatten lists the settings in a decoded section. locate says where a path was written.
func flatten(t reflect.Type, path []string, value any, locate func([]string) string) ([]setting, error) {
	if !isSection(t) {
		return []setting{{path, value, locate(path)}}, nil
	}
	if text, ok := value.(typed); ok {
		_ = textfile.File{Text: string(text)}.JSON(&value) // what is not an object is refused below
	}
	section, ok := value.(map[string]any)
	if !ok && value != nil {
		return nil, fault.Input("%s: %s should be an object in { }", locate(path), cmp.Or(strings.Join(path, "."), "the config"))
	}
	var all []setting
	for _, name := range slices.Sorted(maps.Keys(section)) {
		innerPath := append(slices.Clip(path), name)
		inner, known := child(t, name)
		if !known {
			return nil, fault.Input("%s: %w", locate(innerPath), unknownKey(innerPath))
		}
		more, err := flatten(inner, innerPath, section[name], locate)
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return all, nil
}

// assign walks from a section down a valid path, and sets the value at its end.
func assign(v reflect.Value, path []string, value any) error {
	if v.Kind() == reflect.Map {
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
		if v.Type() == extraBodyType {
			setExtraField(v.Interface().(map[string]any), path, value)
			return nil
		}
		name, entry := reflect.ValueOf(path[0]), reflect.New(v.Type().Elem()).Elem()
		if old := v.MapIndex(name); old.IsValid() {
			entry.Set(old)
		}
		defer v.SetMapIndex(name, entry)
		return assign(entry, path[1:], value)
	}
	field := fields(v.Type())[path[0]]
	if len(path) > 1 {
		return assign(v.FieldByIndex(field.Index), path[1:], value)
	}
	return convert(v.FieldByIndex(field.Index), field.Tag, value)
}

// convert sets one value. Null clears a key that may be absent, and leaves any other as it was.
func convert(into reflect.Value, tag reflect.StructTag, value any) error {
	kind := into.Kind()
	if value == nil || value == typed("null") && kind != reflect.String {
		if kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice || tag.Get("zero") != "" {
			into.SetZero()
		}
		return nil
	}
	if kind == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		return convert(into.Elem(), tag, value)
	}
	text := strings.TrimSpace(fmt.Sprint(value))
	_, isTyped := value.(typed)
	_, isString := value.(string)
	wrong := fmt.Errorf("should be %s, not %s", textfile.Describe(into.Type()), strings.TrimSpace(string(textfile.Line(value))))
	switch kind {
	case reflect.String:
		if !isTyped && !isString {
			return wrong
		}
		return setText(into, tag, text)
	case reflect.Bool:
		flag, err := strconv.ParseBool(text)
		if err != nil {
			return wrong
		}
		into.SetBool(flag)
	case reflect.Int, reflect.Int64, reflect.Float64:
		if word := tag.Get("zero"); word != "" && text == word {
			text = "0"
		}
		return setNumber(into, tag, text, wrong)
	default:
		if kind == reflect.Slice && into.Type().Elem().Kind() == reflect.Struct {
			return setItems(into, value)
		}
		if !isTyped {
			text = string(textfile.Line(value))
		}
		into.SetZero()
		if (textfile.File{Text: text}).JSON(into.Addr().Interface()) != nil {
			return errors.New("should be " + textfile.Describe(into.Type()))
		}
	}
	return nil
}

// setItems sets a list of sections, whose keys are checked as any others are.
func setItems(into reflect.Value, value any) error {
	if text, ok := value.(typed); ok {
		_ = textfile.File{Text: string(text)}.JSON(&value) // what is not a list is refused below
	}
	items, ok := value.([]any)
	if !ok {
		return errors.New("should be a list of objects, as in [{...}, {...}]")
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		if err := setItem(into.Index(i), item); err != nil {
			return fmt.Errorf("has a fault in item %d: %w", i+1, err)
		}
	}
	return nil
}

func setItem(into reflect.Value, value any) error {
	section, ok := value.(map[string]any)
	known := fields(into.Type())
	names := slices.Sorted(maps.Keys(known))
	if !ok {
		return fmt.Errorf("it should be an object in { }, with some of %s", strings.Join(names, ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(section)) {
		var err error
		switch field, found := known[name]; {
		case !found && NamesSecret(name):
			return unknownKey([]string{name})
		case !found && name == "provider":
			return errors.New("a provider goes in the model, as NAME@PROVIDER")
		case !found:
			return fmt.Errorf("unknown key %q; the nearest valid key is %q", name, fault.Nearest(name, names))
		case field.Type.Kind() == reflect.Struct && section[name] != nil:
			err = setItem(into.FieldByIndex(field.Index), section[name])
		default:
			err = convert(into.FieldByIndex(field.Index), field.Tag, section[name])
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func setText(into reflect.Value, tag reflect.StructTag, text string) error {
	if choices := strings.Fields(tag.Get("oneof")); len(choices) > 0 {
		i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, text) })
		if i < 0 {
			return fmt.Errorf("should be one of %s, not %q", strings.Join(choices, ", "), text)
		}
		text = choices[i]
	}
	into.SetString(text)
	return nil
}

// setNumber holds every number but the seed to its tags' range, and to zero or more by default.
func setNumber(into reflect.Value, tag reflect.StructTag, text string, wrong error) error {
	if into.Kind() == reflect.Int64 {
		n, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 64)
		if err != nil {
			return wrong
		}
		into.SetInt(n)
		return nil
	}
	n, err := json.Number(text).Float64()
	if err != nil || math.IsNaN(n) || into.CanInt() && n != math.Trunc(n) {
		return wrong
	}
	least, most := cmp.Or(tag.Get("min"), "0"), cmp.Or(tag.Get("max"), "1e15")
	if bound, _ := strconv.ParseFloat(least, 64); n < bound {
		return fmt.Errorf("should be at least %s, not %s", least, text)
	}
	if bound, _ := strconv.ParseFloat(most, 64); n > bound {
		return fmt.Errorf("should be at most %s, not %s", most, text)
	}
	into.Set(reflect.ValueOf(n).Convert(into.Type()))
	return nil
}
