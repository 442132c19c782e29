// Package api holds pkg to what has been released.
package api

import (
	"flag"
	"fmt"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
)

const listPath = "../../pkg/api.txt"

var update = flag.Bool("update", false, "add what is new to "+listPath)

func TestPkgKeepsItsAPI(t *testing.T) {
	listed, err := os.ReadFile(listPath)
	require.NoError(t, err)
	released, current := strings.FieldsFunc(string(listed), func(r rune) bool { return r == '\n' }), features(t)
	for _, feature := range released {
		assert.True(t, slices.Contains(current, feature), "programs may rely on: %s", feature)
	}
	if *update && !t.Failed() {
		require.NoError(t, os.WriteFile(listPath, []byte(strings.Join(current, "\n")+"\n"), 0o644))
		return
	}
	for _, feature := range current {
		assert.True(
			t, slices.Contains(released, feature), "this becomes public for good; make generate lists it: %s", feature,
		)
	}
}

// features has a line for each thing that a program could use.
func features(t *testing.T) (all []string) {
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(stack.Tool(t, "", "go", "list", "-export", "-f", "{{.Export}}", path))
	})
	for path := range strings.FieldsSeq(stack.Tool(t, "", "go", "list", "./pkg/...")) {
		imported, err := packages.Import(path)
		require.NoError(t, err)
		for _, name := range imported.Scope().Names() {
			if ast.IsExported(name) {
				all = append(all, describe(imported.Name()+"."+name, imported.Scope().Lookup(name))...)
			}
		}
	}
	slices.Sort(all)
	return all
}

func describe(name string, object types.Object) (lines []string) {
	add := func(member string, of types.Type, value ...constant.Value) {
		if signature, ok := of.(*types.Signature); ok {
			of = types.NewSignatureType(
				nil, nil, nil, unnamed(signature.Params()), unnamed(signature.Results()), signature.Variadic(),
			)
		}
		lines = append(
			lines,
			strings.TrimSuffix(
				fmt.Sprint(name, member, " ", types.TypeString(of, (*types.Package).Name), " ", value), " []",
			),
		)
	}
	switch object := object.(type) {
	case *types.Const:
		add("", object.Type(), object.Val())
	case *types.TypeName:
		if fields, ok := object.Type().Underlying().(*types.Struct); ok {
			lines = append(lines, fmt.Sprintf("%s struct, comparable: %t", name, types.Comparable(fields)))
			for field := range fields.Fields() {
				if field.Exported() {
					add("."+field.Name(), field.Type())
				}
			}
		} else {
			add("", object.Type().Underlying())
		}
		for via, receiver := range map[string]types.Type{
			".": object.Type(), "(pointer).": types.NewPointer(object.Type()),
		} {
			for method := range types.NewMethodSet(receiver).Methods() {
				if method.Obj().Exported() {
					add(via+method.Obj().Name(), method.Type())
				}
			}
		}
	default:
		add("", object.Type())
	}
	return lines
}

// unnamed drops the names of parameters, on which no caller can rely.
func unnamed(named *types.Tuple) *types.Tuple {
	var variables []*types.Var
	for variable := range named.Variables() {
		variables = append(variables, types.NewParam(token.NoPos, nil, "", variable.Type()))
	}
	return types.NewTuple(variables...)
}
