package model_test

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

var findings = &model.Schema{Type: model.Object, Properties: []model.Property{
	{
		Name: "findings",
		Schema: &model.Schema{Type: model.Array, Items: &model.Schema{Type: model.Object, Properties: []model.Property{
			{Name: "title", Schema: &model.Schema{Type: model.String, Description: "Short."}},
			{Name: "line", Schema: &model.Schema{Type: model.Integer}},
			{
				Name:     "severity",
				Schema:   &model.Schema{Type: model.String, Enum: []string{"low", "high"}},
				Optional: true,
			},
			{Name: "certain", Schema: &model.Schema{Type: model.Boolean}, Optional: true},
		}}},
	},
}}

const (
	one  = `{"findings":[{"title":"t","line":3}]}`
	none = `{"findings":[]}`
)

func with(fields string) string { return `{"findings":[{"title":"t",` + fields + `}]}` }

var accepted = map[string]string{
	"\ufeff" + one:                             one,
	"```json\r\n" + one + "\r\n```\nDone.":     one,
	"See a[0], {x} and [1]: " + one:            one,
	`config["database_url"] is safe. ` + none:  none,
	none + ` since config["database_url"] is`:  none,
	one + " or else " + none:                   one,
	"<think>" + one + ` {"a</think>` + none:    none,
	"Perhaps " + one + "</think>" + none:       none,
	`[{"title":"t","line":3}]`:                 one,
	`[]`:                                       none,
	`{"findings":null,"note":1}`:               none,
	with(`"line":"3","severity":null,"x":[]`):  one,
	with(`"line":3.0,"severity":""`):           one,
	with(`"Line":9,"line":3`):                  one,
	with(`"severity":" HIGH","line":3`):        with(`"line":3,"severity":"high"`),
	with(`"line":3,"certain":"False"`):         with(`"line":3,"certain":false`),
	with(`"line":9007199254740993`):            with(`"line":9007199254740993`),
	"So: " + with(`"line":3,"x":"</think> }"`): one,
}

func TestExtractAccepts(t *testing.T) {
	for text, want := range accepted {
		got, err := findings.Extract(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, string(got), text)
	}
}

func TestExtractRefuses(t *testing.T) {
	for text, says := range map[string]string{
		" \n":                                 "empty",
		"<think>" + one:                       "empty",
		"No findings.":                        "no JSON",
		"- [ ] add a test":                    "must be of type object",
		"null":                                "must be of type object",
		"{}":                                  `lacks the field "findings"`,
		none + " or " + one[:len(one)-2]:      "not valid JSON",
		none + " or " + with(`"line":3,`):     "not valid JSON",
		with(`"line":3.5`):                    "findings[0].line must be of type integer",
		with(`"line":null`):                   "integer",
		with(`"line":"NaN"`):                  "integer",
		with(`"line":1e40`):                   "integer",
		with(`"line":3,"severity":"highest"`): "one of: low, high",
		with(`"line":3,"certain":"maybe"`):    "boolean",
		strings.Repeat("[", 100_000):          "not valid JSON",
	} {
		_, err := findings.Extract(text)
		assert.ErrorContains(t, err, says, "%.80s", text)
	}
}

func TestAnyTitleSurvivesAnyWrapping(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"```", "{", "}", "[", `"`, `\`, "\n", "</think>", "<think>", "é", none}
	wrappings := [][2]string{
		{}, {"```json\n", "\n```"}, {"Here [1] it is {sic}:\n", " Bye."}, {"<think>{[</think>", ""},
	}
	for range 1000 {
		title := ""
		for range random.IntN(8) {
			title += pieces[random.IntN(len(pieces))]
		}
		quoted, err := json.Marshal(title)
		require.NoError(t, err)
		reply := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(
			strings.Replace(one, `"t"`, string(quoted), 1),
		)
		wrapping := wrappings[random.IntN(len(wrappings))]
		got, err := findings.Extract(wrapping[0] + reply + wrapping[1])
		require.NoError(t, err, reply)
		require.JSONEq(t, reply, string(got))
	}
}

func TestSchemaKeepsItsOrder(t *testing.T) {
	rendered, err := json.Marshal(findings.Properties[0].Schema.Items)
	require.NoError(t, err)
	assert.Equal(
		t,
		`{"type":"object","properties":{"title":{"type":"string","description":"Short."},"line":{"type":"integer"},`+
			`"severity":{"type":"string","enum":["low","high"]},"certain":{"type":"boolean"}},"required":["title",`+
			`"line"],"additionalProperties":false}`,
		string(rendered),
	)
}

// FuzzExtract checks whatever is accepted with an independent validator.
func FuzzExtract(f *testing.F) {
	rendered, err := json.Marshal(findings)
	require.NoError(f, err)
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(string(rendered)))
	require.NoError(f, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(f, compiler.AddResource("findings.json", document))
	validator := compiler.MustCompile("findings.json")
	for text := range accepted {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := findings.Extract(text); err == nil {
			value, err := jsonschema.UnmarshalJSON(strings.NewReader(string(got)))
			require.NoError(t, err)
			require.NoError(t, validator.Validate(value))
		}
	})
}

func TestAskCountsUsageWhateverHappens(t *testing.T) {
	type answer struct{ Findings []struct{ Line int32 } }
	total := &pb.Usage{}
	for text, usable := range map[string]bool{one: true, "prose": false, with(`"line":9999999999`): false} {
		says := modeltest.Func(func(context.Context, model.Request) (string, error) { return text, nil })
		got, usage, err := model.Ask[answer](t.Context(), says, model.Request{System: "1234567", Schema: findings})
		model.AddUsage(total, usage)
		assert.Equal(t, usable, len(got.Findings) == 1 && got.Findings[0].Line == 3, text)
		assert.Equal(t, !usable, fault.IsPermanent(err), text)
	}
	model.AddUsage(total, nil)
	assert.EqualValues(t, 3, total.GetCalls())
	assert.EqualValues(t, 6, total.GetInputTokens())
	assert.Equal(t, modeltest.Name, total.GetModel())
}
