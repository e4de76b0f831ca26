package textfile

import (
	"bytes"
	"cmp"
	stdjson "encoding/json" // its decoder says where each token is
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	json "github.com/goccy/go-json"
)

// JSON decodes the whole file into v, keeping numbers exact.
func (f File) JSON(v any) error {
	if strings.TrimSpace(f.Text) == "" {
		return f.Errorf(1, "the file is empty; it should hold JSON")
	}
	// Unmarshal sees trailing text, which a decoder would leave unread.
	if err := json.Unmarshal([]byte(f.Text), new(json.RawMessage)); err != nil {
		return f.jsonError(0, "the file", err)
	}
	return f.decode(0, f.Text, "the file", v)
}

// decode reads the valid JSON text that starts at an offset. Errors call the text by name.
func (f File) decode(offset int, text, name string, v any) error {
	// A decoder takes null for any type, and leaves v as it was.
	if t := reflect.TypeOf(v).Elem(); strings.TrimSpace(text) == "null" && t.Kind() != reflect.Interface {
		return f.jsonError(offset, name, &json.UnmarshalTypeError{Type: t, Offset: int64(strings.Index(text, "null"))})
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return f.jsonError(offset, name, decoder.Decode(v))
}

// Items decodes a file that holds a JSON array. It calls vet with each item and its position,
// and reports vet's error at the item's line.
func Items[T any](f File, vet func(item *T, index int) error) ([]T, error) {
	raws, err := f.elements()
	if err != nil {
		return nil, err
	}
	return decodeItems(f, raws, vet)
}

// elements cuts a JSON array into its items' text, copying none of it.
func (f File) elements() (raws []string, _ error) {
	decoder := stdjson.NewDecoder(strings.NewReader(f.Text))
	token, err := decoder.Token()
	var raw stdjson.RawMessage
	for err == nil && token == stdjson.Delim('[') && decoder.More() {
		if err = decoder.Decode(&raw); err == nil {
			raws = append(raws, f.Text[int(decoder.InputOffset())-len(raw):decoder.InputOffset()])
		}
	}
	if err == nil && token == stdjson.Delim('[') && strings.TrimSpace(f.Text[decoder.InputOffset():]) == "]" {
		return raws, nil
	}
	return nil, cmp.Or(f.JSON(new([]json.RawMessage)), f.Errorf(f.LineAt(int(decoder.InputOffset())), "not valid JSON: %v", err))
}

// Rows is Items for a file that may also be JSON Lines, or one object.
func Rows[T any](f File, vet func(item *T, index int) error) ([]T, error) {
	raws, err := f.rows()
	if err != nil {
		return nil, err
	}
	return decodeItems(f, raws, vet)
}

// EachRow visits the items that Rows would decode, and reports an error at its item's line.
func (f File) EachRow(visit func(raw json.RawMessage, line int) error) error {
	raws, err := f.rows()
	for i, at := range f.locate(raws) {
		if err := visit(json.RawMessage(raws[i]), at.line); err != nil {
			return f.Errorf(at.line, "%w", err)
		}
	}
	return err
}

func (f File) rows() (raws []string, err error) {
	text := strings.TrimSpace(f.Text)
	if text == "" || text[0] == '[' {
		return f.elements()
	}
	// An object with one list in it, such as {"seeds": [...]}, stands for the list.
	var wrapper map[string][]json.RawMessage
	if json.Unmarshal([]byte(text), &wrapper) == nil && len(wrapper) == 1 && wrapper["messages"] == nil && wrapper["conversations"] == nil {
		for _, raw := range slices.Collect(maps.Values(wrapper))[0] {
			raws = append(raws, string(raw))
		}
		return raws, nil
	} else if json.Unmarshal([]byte(text), new(json.RawMessage)) == nil {
		return []string{text}, nil
	}
	number := 0
	for line := range strings.Lines(f.Text) {
		number++
		// Files that were joined end to end each bring their byte-order mark.
		if line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")); line == "" {
			continue
		}
		if err := json.Unmarshal([]byte(line), new(json.RawMessage)); err == nil {
			raws = append(raws, line)
		} else if raws == nil && !strings.HasSuffix(line, "}") { // one object over several lines, whose fault is further on
			return nil, f.JSON(new(any))
		} else {
			return nil, f.Errorf(number, "not valid JSON; give one object on each line, or one array of them (%s)", strings.TrimPrefix(err.Error(), "json: "))
		}
	}
	return raws, nil
}

type position struct{ offset, line int }

// locate finds where each of the file's items starts.
func (f File) locate(raws []string) (found []position) {
	at, from := position{line: 1}, 0
	for _, raw := range raws {
		start := from + max(0, strings.Index(f.Text[from:], raw))
		at = position{start, at.line + strings.Count(f.Text[at.offset:start], "\n")}
		found, from = append(found, at), min(start+len(raw), len(f.Text))
	}
	return found
}

func decodeItems[T any](f File, raws []string, vet func(item *T, index int) error) ([]T, error) {
	items := make([]T, len(raws))
	for i, at := range f.locate(raws) {
		if err := f.decode(at.offset, raws[i], "this item", &items[i]); err != nil {
			return nil, err
		}
		if err := vet(&items[i], i); err != nil {
			return nil, f.Errorf(at.line, "%w", err)
		}
	}
	return items, nil
}

func (f File) jsonError(base int, name string, err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return f.Errorf(f.LineAt(base+int(e.Offset)-1), "not valid JSON: %s", strings.TrimPrefix(e.Error(), "json: "))
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return f.Errorf(f.LineAt(base+int(e.Offset)), "%s should be %s", cmp.Or(e.Field, name), Describe(e.Type))
	}
	return f.Errorf(f.LineAt(base), "not valid JSON: %v", err)
}

// Describe names the JSON that a Go type takes, for error messages.
func Describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return Describe(t.Elem())
	case reflect.String:
		return "text in quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "a list in [ ]"
	default:
		return "an object in { }"
	}
}

// Line encodes plain data as one line of JSON Lines.
func Line(v any) []byte { return encode(v, "") }

// Pretty encodes plain data as indented JSON.
func Pretty(v any) []byte { return encode(v, "  ") }

// PrettyItem is one item of an indented JSON array, with what stands between it and the one before.
func PrettyItem(v any, first bool) []byte {
	item := append([]byte(",\n"), bytes.TrimSpace(Pretty(v))...)
	if first {
		item = item[1:]
	}
	return bytes.ReplaceAll(item, []byte("\n"), []byte("\n  "))
}

func encode(v any, indent string) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if indent != "" {
		encoder.SetIndent("", indent)
	}
	if err := encoder.Encode(v); err != nil {
		panic("textfile encodes plain data: " + err.Error())
	}
	return out.Bytes()
}
