package llm

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	json "github.com/goccy/go-json"
	"github.com/google/jsonschema-go/jsonschema"
)

// Schema is the shape of a JSON reply, within the subset that every provider's strict mode takes:
// all properties required, no others, and enums in place of bounds.
type Schema struct {
	Name     string
	JSON     json.RawMessage
	resolved *jsonschema.Resolved
}

// Shape is a part of a schema.
type Shape = *jsonschema.Schema

// Field is a property of an object. Models write fields in the order given, so reasoning goes first.
type Field struct {
	Name  string
	Shape Shape
}

// NewSchema returns the schema of an object.
func NewSchema(name string, fields ...Field) *Schema {
	root := Object(fields...)
	resolved, resolveErr := root.Resolve(nil)
	raw, marshalErr := root.MarshalJSON()
	if err := errors.Join(resolveErr, marshalErr); err != nil {
		panic("llm.NewSchema: " + err.Error())
	}
	return &Schema{name, raw, resolved}
}

// Forgiving asks for a last field as for the others, but takes a reply without it.
func Forgiving(name string, fields ...Field) *Schema {
	s, root := NewSchema(name, fields...), Object(fields...)
	root.Required = root.Required[:len(fields)-1]
	s.resolved, _ = root.Resolve(nil) // it resolved above
	return s
}

// Object has exactly the given fields.
func Object(fields ...Field) Shape {
	s := &jsonschema.Schema{Type: "object", Properties: map[string]Shape{}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
	for _, f := range fields {
		s.Properties[f.Name] = f.Shape
		s.Required = append(s.Required, f.Name)
	}
	s.PropertyOrder = s.Required
	return s
}

// Text is a string field.
func Text(name string) Field { return Field{name, &jsonschema.Schema{Type: "string"}} }

// Flag is a boolean field.
func Flag(name string) Field { return Field{name, &jsonschema.Schema{Type: "boolean"}} }

// Number is a numeric field.
func Number(name string) Field { return Field{name, &jsonschema.Schema{Type: "number"}} }

// List is an array field.
func List(name string, item Shape) Field {
	return Field{name, &jsonschema.Schema{Type: "array", Items: item}}
}

// OneOf is a field that takes one of the given values.
func OneOf[T string | int](name string, values ...T) Field {
	s := &jsonschema.Schema{Type: "integer"}
	for _, v := range values {
		if _, text := any(v).(string); text {
			s.Type = "string"
		}
		s.Enum = append(s.Enum, v)
	}
	return Field{name, s}
}

// choiceMark stands, in a schema's JSON, for the values that Choosing gives.
const choiceMark = `"description":"choice"`

// Choice is a text field whose values differ from one question to the next. Building a schema costs more than a call does.
func Choice(name string) Field {
	return Field{name, &jsonschema.Schema{Type: "string", Description: "choice"}}
}

// Choosing returns the schema with the values of its Choice. The model is told of them, and the caller checks the reply's.
func (s Schema) Choosing(values []string) *Schema {
	list, _ := json.Marshal(values) // strings always encode
	s.JSON = bytes.Replace(s.JSON, []byte(choiceMark), append([]byte(`"enum":`), list...), 1)
	return &s
}

var codeFence = regexp.MustCompile("(?is)^```(?:json)?\\s*(.*?)\\s*```$")

// Decode reads a reply that is one JSON object, bare or in a code fence. It does not dig an
// object out of prose or repair one: that object could be a quotation from the text under review.
func (s *Schema) Decode(text string, into any) error {
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "`") {
		text = codeFence.ReplaceAllString(text, "$1")
	}
	raw := []byte(text)
	var value any
	if json.Unmarshal(raw, &value) != nil {
		return errors.New("it is not a single JSON object")
	}
	if s.resolved.Validate(value) != nil {
		return fmt.Errorf("it does not fit the schema: %s", misfit("the reply", s.resolved.Schema(), value))
	}
	return json.Unmarshal(raw, into)
}

// misfit names the first part of value that does not fit, or returns "". The validator's own message
// follows map order, and this one goes into the next prompt, and so into a journal key.
func misfit(name string, shape Shape, value any) string {
	if resolved, err := shape.Resolve(nil); err != nil || resolved.Validate(value) == nil {
		return ""
	}
	if object, ok := value.(map[string]any); ok && shape.Type == "object" {
		for _, field := range shape.Required {
			if _, present := object[field]; !present {
				return field + " is missing"
			}
			if why := misfit(field, shape.Properties[field], object[field]); why != "" {
				return why
			}
		}
		return name + " must have only the fields " + strings.Join(shape.Required, ", ")
	}
	if items, ok := value.([]any); ok && shape.Items != nil {
		for _, item := range items {
			if why := misfit("each item of "+name, shape.Items, item); why != "" {
				return why
			}
		}
	}
	if shape.Enum != nil {
		return fmt.Sprintf("%s must be one of %v", name, shape.Enum)
	}
	return name + " must be a valid " + shape.Type
}
