package settings

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

const (
	schemaPath    = "../../../docs/assay.schema.json"
	referencePath = "../../../docs/repository-settings.md"
)

var (
	update         = flag.Bool("update", false, "write the schema and the reference again")
	generatedTable = regexp.MustCompile(`(?s)(<!-- Generated[^>]*-->\n).*(<!-- End)`)
	example        = regexp.MustCompile("(?s)```yaml\n(.*?)```")
)

type object = map[string]any

func schemaOf(value reflect.Value, r rules) object {
	switch value.Kind() {
	case reflect.Struct:
		return sectionSchema(value)
	case reflect.Map:
		return object{
			"type":                 "object",
			"propertyNames":        object{"pattern": variableName.String()},
			"additionalProperties": object{"type": []string{"string", "number", "boolean", "null"}},
		}
	case reflect.Slice:
		item := schemaOf(reflect.Zero(value.Type().Elem()), r)
		list := object{"type": "array", "items": item, "maxItems": maxItems}
		if value.Type().Elem().Kind() == reflect.String {
			item["minLength"] = 1
			return object{"anyOf": []any{list, item}}
		}
		return list
	case reflect.Bool:
		// To an editor, which reads YAML 1.2, yes and no are strings.
		return object{"anyOf": []any{object{"type": "boolean"}, object{"enum": slices.Sorted(maps.Keys(switches))}}}
	case reflect.Int:
		return object{"type": "integer", "minimum": r.least, "maximum": r.most}
	}
	switch {
	case r.enum != nil:
		return object{"type": "string", "enum": r.enum}
	case r.format != "":
		return object{"type": "string", "maxLength": maxLineBytes}
	}
	return object{"type": "string"}
}

func sectionSchema(value reflect.Value) object {
	properties := object{}
	// A section that holds only comments is null.
	section := object{"type": []string{"object", "null"}, "properties": properties, "additionalProperties": false}
	var required []string
	for i, f := range fields(value.Type()) {
		property := schemaOf(value.Field(i), f.rules)
		property["description"] = f.doc
		if f.typ.Kind() != reflect.Struct && !value.Field(i).IsZero() {
			property["default"] = value.Field(i).Interface()
		}
		if f.required {
			required = append(required, f.name)
			section["required"] = required
		}
		properties[f.name] = property
	}
	return section
}

func schema(t *testing.T) []byte {
	t.Helper()
	root := sectionSchema(reflect.ValueOf(Defaults()))
	root["$schema"], root["title"] = "http://json-schema.org/draft-07/schema#", "Assay repository settings"
	encoded, err := json.MarshalIndent(root, "", "  ")
	require.NoError(t, err)
	return append(encoded, '\n')
}

func rows(value reflect.Value, section string) (table string) {
	for i, f := range fields(value.Type()) {
		key := join(section, f.name)
		if f.typ.Kind() == reflect.Struct {
			table += rows(value.Field(i), key)
			continue
		}
		table += fmt.Sprintf(
			"| `%s` | %s | %s | %s |\n", key, valuesOf(f.typ, f.rules), defaultOf(f, value.Field(i)),
			strings.ReplaceAll(f.doc, "*", `\*`),
		)
		if f.typ.Kind() == reflect.Slice && f.typ.Elem().Kind() == reflect.Struct {
			table += rows(reflect.Zero(f.typ.Elem()), key+"[]")
		}
	}
	return table
}

func valuesOf(typ reflect.Type, r rules) string {
	switch kind := typ.Kind(); {
	case kind == reflect.Slice && typ.Elem().Kind() == reflect.Struct:
		return "list"
	case kind == reflect.Slice:
		return "list: " + valuesOf(typ.Elem(), r)
	case kind == reflect.Map:
		return "names and values"
	case kind == reflect.Bool:
		return "`true`, `false`"
	case kind == reflect.Int:
		return fmt.Sprintf("%d to %d", r.least, r.most)
	case r.enum != nil:
		return "`" + strings.Join(r.enum, "`, `") + "`"
	case r.format == "glob":
		return "[pattern](#patterns)"
	}
	return "text"
}

func defaultOf(f field, value reflect.Value) string {
	list, isList := value.Interface().([]string)
	switch {
	case f.required:
		return "required"
	case value.IsZero() && value.Kind() != reflect.Bool:
		return ""
	case isList:
		return "`" + strings.Join(list, "`, `") + "`"
	}
	return fmt.Sprintf("`%v`", value)
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

func TestSchemaAndReferenceAreCurrent(t *testing.T) {
	table := "\n| Key | Values | Default | Meaning |\n|---|---|---|---|\n" + rows(
		reflect.ValueOf(Defaults()), "",
	) + "\n"
	parts := generatedTable.FindSubmatchIndex(read(t, referencePath))
	require.NotNil(t, parts, "the page has lost the comments around its table")
	page := slices.Replace(read(t, referencePath), parts[3], parts[4], []byte(table)...)
	for path, want := range map[string][]byte{schemaPath: schema(t), referencePath: page} {
		if *update {
			require.NoError(t, os.WriteFile(path, want, 0o644))
		}
		assert.Equal(t, string(want), string(read(t, path)), "run: go test ./internal/core/settings -update")
	}
}

func TestSchemaAgreesWithResolve(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema(t)))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("assay.schema.json", document))
	compiled, err := compiler.Compile("assay.schema.json")
	require.NoError(t, err)

	files := map[string]bool{
		"": true, "review:": true, "review: {bots: no, exclude: a, max_comments: 50}": true,
		"reviews: {}":                                    false,
		"review: {bots: 1}":                              false,
		"review: {max_comments: 51}":                     false,
		"review: {max_comments: '1'}":                    false,
		"review: {specialists: speed}":                   false,
		"review: {skip_labels: ['']}":                    false,
		"tests: {services: [{port: 1}]}":                 false,
		"tests: {services: [{image: a, env: {A=B: c}}]}": false,
	}
	examples := example.FindAllSubmatch(read(t, referencePath), -1)
	require.NotEmpty(t, examples)
	for _, match := range examples {
		files[string(match[1])] = true
	}
	for content, valid := range files {
		var value any
		require.NoError(t, yaml.Unmarshal([]byte(content), &value))
		_, problems := Resolve(Defaults(), layer(content))
		assert.Equal(t, valid, len(problems) == 0, "Resolve: %s %v", content, problems)
		assert.Equal(t, valid, compiled.Validate(value) == nil, "schema: %s", content)
	}
}
