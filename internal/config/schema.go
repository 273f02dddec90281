package config

import (
	"encoding/json"
	"slices"
	"strings"
)

// schema is the part of JSON Schema that the grammar needs. It has either a Type or AnyOf.
type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Minimum     *int               `json:"minimum,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	// Additional is false, or a *schema.
	Additional  any                `json:"additionalProperties,omitempty"`
	Definitions map[string]*schema `json:"definitions,omitempty"`
}

var (
	nullSchema     = &schema{Type: []string{"null"}}
	scalarSchema   = &schema{Title: "value", Type: []string{"string", "number", "boolean"}}
	variableSchema = &schema{Title: "variable", Type: []string{"string"}, Pattern: `\$\{\w+\}`}
	wholeSchema    = &schema{Title: "whole number", Type: []string{"integer", "string"}, Minimum: new(0), Pattern: `^[0-9]+$`}

	booleanSchema = anyOf(&schema{
		Title: "boolean", Type: []string{"boolean", "string"},
		Pattern: `^([Tt]rue|TRUE|[Ff]alse|FALSE|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$`,
	}, variableSchema)
	countSchema = anyOf(wholeSchema, variableSchema)
	limitSchema = anyOf(countSchema, &schema{Title: "percentage", Type: []string{"string"}, Pattern: `^[0-9.]+ *%$`})
	varsSchema  = anyOf(nullSchema, &schema{Type: []string{"object"}, Additional: scalarSchema})
)

// anyOf flattens its choices, and leaves out those that are nil or repeated.
func anyOf(choices ...*schema) *schema {
	var flat []*schema
	for _, choice := range choices {
		for _, s := range choice.choices() {
			if !slices.Contains(flat, s) {
				flat = append(flat, s)
			}
		}
	}
	if len(flat) == 1 {
		return flat[0]
	}
	return &schema{AnyOf: flat}
}

func (s *schema) choices() []*schema {
	switch {
	case s == nil:
		return nil
	case s.Type == nil:
		return slices.Clone(s.AnyOf)
	}
	return []*schema{s}
}

// only keeps the choices of one shape.
func (s *schema) only(want shape) *schema {
	shapes := map[string]shape{"null": nullShape, "array": listShape, "object": mapShape}
	return anyOf(slices.DeleteFunc(s.choices(), func(choice *schema) bool {
		if got, ok := shapes[choice.Type[0]]; ok {
			return got != want
		}
		return want != scalarShape
	})...)
}

func objectSchema[T any](what string, keys []key[T]) *schema {
	s := &schema{Title: what, Type: []string{"object"}, Properties: map[string]*schema{}, Additional: false}
	for _, k := range keys {
		property := *k.schema
		property.Description = k.description
		s.Properties[k.name] = &property
		if k.required {
			s.Required = append(s.Required, k.name)
		}
	}
	return s
}

// withRefs returns a copy of s in which each part that has a title is a reference into definitions.
func (s *schema) withRefs(definitions map[string]*schema) *schema {
	if s == nil {
		return nil
	}
	out := *s
	out.Items, out.AnyOf, out.Properties = s.Items.withRefs(definitions), nil, map[string]*schema{}
	for _, choice := range s.AnyOf {
		out.AnyOf = append(out.AnyOf, choice.withRefs(definitions))
	}
	for name, property := range s.Properties {
		out.Properties[name] = property.withRefs(definitions)
	}
	if additional, ok := s.Additional.(*schema); ok {
		out.Additional = additional.withRefs(definitions)
	}
	if s.Title == "" {
		return &out
	}
	name := strings.ReplaceAll(strings.TrimPrefix(s.Title, "a "), " ", "_")
	out.Title, out.Description, definitions[name] = "", "", &out
	return &schema{Ref: "#/definitions/" + name, Description: s.Description}
}

// Schema returns the JSON Schema of the configuration. It has the shape of each key; Load also checks how keys go together.
func Schema() []byte {
	root, definitions := *fileKeys.schema, map[string]*schema{}
	root.Title = ""
	out := root.withRefs(definitions)
	out.Dialect, out.Title, out.Definitions = "http://json-schema.org/draft-07/schema#", "couplet.yaml", definitions
	text, _ := json.MarshalIndent(out, "", "  ") // A schema always marshals.
	return append(text, '\n')
}
