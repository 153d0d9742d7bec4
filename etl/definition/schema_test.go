package definition_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/etl/job"
)

func compile(t *testing.T, text string) *jsonschema.Resolved {
	var schema jsonschema.Schema
	require.NoError(t, json.Unmarshal([]byte(text), &schema))
	resolved, err := schema.Resolve(nil)
	require.NoError(t, err)
	return resolved
}

// forms returns what a schema allows, with references and alternatives undone.
func forms(root, s *jsonschema.Schema) (all []*jsonschema.Schema) {
	if s.Ref != "" {
		return forms(root, root.Defs[strings.TrimPrefix(s.Ref, "#/$defs/")])
	}
	for _, alternative := range s.AnyOf {
		all = append(all, forms(root, alternative)...)
	}
	return append(all, s)
}

// An audit spoils a valid definition at each place in turn. The reader's message
// lists all that it would take there, and the schema must list the same.
type audit struct {
	*host
	schema   *jsonschema.Resolved
	document map[string]any
	used     map[*jsonschema.Schema]bool
}

// isDrivers reports whether a map's keys are a driver's own, so that the schema allows others too.
func isDrivers(form *jsonschema.Schema) bool { return form.AdditionalProperties == nil }

const nonsense = "zzzzzzzz"

func (a *audit) choices() []string {
	text, err := json.Marshal(a.document)
	require.NoError(a.t, err)
	assert.Error(a.t, a.schema.Validate(a.document))
	mistakes := a.mistakes(string(text))
	require.Len(a.t, mistakes, 1)
	_, list, _ := strings.Cut(mistakes[0].Message, "the choices are ")
	// The one has a message of its own, and the other is the host's.
	return slices.DeleteFunc(strings.Split(list, ", "), func(word string) bool { return word == "reverse" || word == "move" && strings.Contains(list, "rename") })
}

func (a *audit) walk(v any, set func(any), s *jsonschema.Schema) {
	for _, form := range forms(a.schema.Schema(), s) {
		switch v := v.(type) {
		case map[string]any:
			if form.Properties != nil && !isDrivers(form) {
				spoiled := maps.Clone(v)
				if spoiled[nonsense] = 1; form.Properties["date"] != nil {
					spoiled = map[string]any{nonsense: 1}
				}
				set(spoiled)
				assert.ElementsMatch(a.t, slices.Collect(maps.Keys(form.Properties)), a.choices())
				set(v)
			}
			for key, inner := range v {
				if property := form.Properties[key]; property != nil {
					a.used[property] = true
					a.walk(inner, func(other any) { v[key] = other }, property)
				} else if form.AdditionalProperties != nil {
					a.walk(inner, func(other any) { v[key] = other }, form.AdditionalProperties)
				}
			}
		case []any:
			for i := range v {
				if form.Items != nil {
					a.walk(v[i], func(other any) { v[i] = other }, form.Items)
				}
			}
		case string:
			if form.Enum != nil {
				set(nonsense)
				assert.ElementsMatch(a.t, form.Enum, a.choices())
				set(v)
			}
		}
	}
}

func (a *audit) allUsed(s *jsonschema.Schema) {
	for _, form := range forms(a.schema.Schema(), s) {
		for key, property := range form.Properties {
			assert.True(a.t, a.used[property] || isDrivers(form), "no sample has %s", key)
			assert.NotEmpty(a.t, property.Description, key)
			a.allUsed(property)
		}
		for _, inner := range []*jsonschema.Schema{form.Items, form.AdditionalProperties} {
			if inner != nil {
				a.allUsed(inner)
			}
		}
	}
}

func TestSchemaAndReaderHaveTheSameKeysAndChoices(t *testing.T) {
	a := &audit{host: newHost(t), schema: compile(t, definition.Schema()), used: map[*jsonschema.Schema]bool{}}
	for _, text := range []string{a.everyKey(), over("after: rename\nschedule: {cron: 0 2 * * *}"), over("trigger: {poll: 1s, settle: 2s}\ndeadline: {cron: 0 6 * * *}")} {
		a.parse(text)
		a.document = nil
		require.NoError(t, yaml.Unmarshal([]byte(text), &a.document))
		require.NoError(t, a.schema.Validate(a.document))
		a.walk(a.document, func(other any) { a.document = other.(map[string]any) }, a.schema.Schema())
	}
	a.allUsed(a.schema.Schema())
}

func TestRecordSchemaHasTheRecordsFields(t *testing.T) {
	root := compile(t, definition.RecordSchema()).Schema()
	var compare func(reflect.Type, *jsonschema.Schema)
	compare = func(kind reflect.Type, s *jsonschema.Schema) {
		s = forms(root, s)[0]
		switch {
		case kind == reflect.TypeFor[etl.Mode]():
			assert.Len(t, s.Enum, len(etl.Modes()))
			for _, mode := range etl.Modes() {
				assert.Contains(t, s.Enum, string(mode))
			}
		case kind == reflect.TypeFor[time.Time](), kind.Kind() == reflect.String:
			assert.True(t, s.Type == "string" || s.Enum != nil, kind)
		case kind.Kind() == reflect.Slice:
			compare(kind.Elem(), s.Items)
		case kind.Kind() == reflect.Map:
			compare(kind.Elem(), s.AdditionalProperties)
		case kind.Kind() == reflect.Struct:
			var all, always []string
			for _, field := range reflect.VisibleFields(kind) {
				if name, omitted, _ := strings.Cut(field.Tag.Get("json"), ","); name != "-" && !field.Anonymous && field.IsExported() {
					require.Contains(t, s.Properties, name)
					compare(field.Type, s.Properties[name])
					if all = append(all, name); omitted == "" {
						always = append(always, name)
					}
				}
			}
			assert.ElementsMatch(t, all, slices.Collect(maps.Keys(s.Properties)))
			assert.ElementsMatch(t, always, s.Required)
		default:
			assert.Equal(t, map[reflect.Kind]string{reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer", reflect.Float64: "number"}[kind.Kind()], s.Type)
		}
	}
	compare(reflect.TypeFor[job.Record](), root)
}

func TestRealRecordsFitTheirSchema(t *testing.T) {
	h, schema := newHost(t), compile(t, definition.RecordSchema())
	j := h.parse(over("after: rename")).Job
	for _, content := range []string{"missing", "", "a,b\n1,2\n3\n", "a,b\n1,2\n"} {
		if content != "missing" {
			h.put("t.csv", content)
		}
		record, _ := j.Run(t.Context(), job.Options{})
		text, err := json.Marshal(record)
		require.NoError(t, err)
		var document any
		require.NoError(t, json.Unmarshal(text, &document))
		assert.NoError(t, schema.Validate(document), content)
	}
}
