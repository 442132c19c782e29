package syntax_test

import (
	"fmt"
	"math/rand"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/pkg/syntax"
)

// Each sample calls "helper". A definition reads "kind name first-last depth".
var samples = []struct {
	path, source string
	want         []string
}{
	{
		"a.go",
		"package a\n\nconst Max = 1 // trailing\n// T is.\ntype T struct{}\n\n// Run runs.\n// Twice.\n" +
			"func (T) Run() {\n\tvar x = p.helper()\n}\n",
		[]string{"variable Max 3-3 0", "type T 4-5 0", "method Run 7-11 0"},
	},
	{
		"a.py",
		"MAX = 1\nclass A:\n    # Why.\n    @cached(\n      1)  # noqa\n    def run(self):\n" +
			"        x = self.helper()\n\n\ndef f(): pass\n",
		[]string{"variable MAX 1-1 0", "type A 2-7 0", "method run 3-7 1", "function f 10-10 0"},
	},
	{
		"a.js",
		"/** Doc\n */\nexport const f = () => {\n  const x = helper();\n};\nclass A {\n  run() {}\n}\n" +
			"exports.g = function () {};\n",
		[]string{"function f 1-5 0", "type A 6-8 0", "method run 7-7 1", "function g 9-9 0"},
	},
	{
		"a.ts",
		"interface I { x: number }\n@Injectable()\nexport class A {\n  @Get()\n  run(): void { helper<I>(1) }\n}\n",
		[]string{"type I 1-1 0", "type A 2-6 0", "method run 4-5 1"},
	},
	{"a.tsx", "function App() {\n  return <div>{helper()}</div>\n}\n", []string{"function App 1-3 0"}},
	{"A.java", "class A {\n  /** Doc */\n  @Override\n  int run() {\n    return b.helper();\n  }\n}\n",
		[]string{"type A 1-7 0", "method run 2-6 1"}},
	{"a.rs", "/// Doc\n#[derive(Debug)]\nstruct A;\nimpl<T> Show for B<T> {\n    fn run(&self) { m::helper(); }\n}\n",
		[]string{"type A 1-3 0", "type B 4-6 0", "method run 5-5 1"}},
	{"a.c", "#define MAX 1\nstruct s { int x; };\n/* Doc */\nstatic char *run(struct s *v) {\n  return helper(v);\n}\n",
		[]string{"variable MAX 1-1 0", "type s 2-2 0", "function run 3-6 0"}},
	{"a.cpp", "namespace n {\ntemplate <class T>\nT &A::run() { return helper(); }\nclass B {\n  ~B() {}\n};\n}\n",
		[]string{"module n 1-7 0", "function run 2-3 1", "type B 4-6 1", "method ~B 5-5 2"}},
	{"a.rb", "module M\n  class A\n    # Doc\n    def run\n      b.helper 1\n    end\n  end\nend\n",
		[]string{"module M 1-8 0", "type A 2-7 1", "method run 3-6 2"}},
	{
		"a.cs", "class A {\n  /// Doc\n  [Fact]\n  void Run() { b.helper(); }\n}\n",
		[]string{"type A 1-5 0", "method Run 2-4 1"},
	},
	{"a.php", "<?php\nclass A {\n  /** Doc */\n  function run($x) { $this->helper($x); }\n}\n",
		[]string{"type A 2-5 0", "method run 3-4 1"}},
	{"a.kt", "val max = 1\n\nclass A {\n  /** Doc */\n  fun String.run(): Int {\n    return b.helper()\n  }\n}\n",
		[]string{"variable max 1-1 0", "type A 3-8 0", "method run 4-7 1"}},
}

func TestOutlines(t *testing.T) {
	for _, sample := range samples {
		for _, ending := range []string{"\n", "\r\n"} {
			t.Run(fmt.Sprintf("%s %q", sample.path, ending), func(t *testing.T) {
				file, ok := syntax.Parse(sample.path, []byte(strings.ReplaceAll(sample.source, "\n", ending)))
				require.True(t, ok)
				require.Zero(t, file.Errors)
				var got []string
				for _, d := range file.Definitions {
					got = append(got, fmt.Sprintf("%s %s %d-%d %d", d.Kind, d.Name, d.StartLine, d.EndLine, d.Depth))
				}
				require.Equal(t, sample.want, got)
				before, _, _ := strings.Cut(sample.source, "helper")
				require.Contains(
					t, file.References,
					syntax.Reference{Name: "helper", Line: strings.Count(before, "\n") + 1, Call: true},
				)
				for _, ref := range file.References {
					require.NotEqual(t, "run", strings.ToLower(ref.Name), "a definition's own name is no reference")
				}
			})
		}
	}
}

func TestUnknownLanguage(t *testing.T) {
	_, ok := syntax.Parse("notes.txt", []byte("def f(): pass"))
	require.False(t, ok)
}

func TestDroppedBraceIsAnError(t *testing.T) {
	file, _ := syntax.Parse("a.go", []byte("package a\nfunc f() {\n\tif x {\n\t\tg()\n}\n"))
	require.Positive(t, file.Errors)
}

func TestDamagedSourceKeepsLinesInRange(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for _, sample := range samples {
		for range 100 {
			src := []byte(sample.source)
			for range 4 {
				src[random.Intn(len(src))] = "\n\x00\xff{}()\"'/#@ a"[random.Intn(14)]
			}
			file, _ := syntax.Parse(sample.path, src)
			lines := strings.Count(string(src), "\n") + 1
			for _, d := range file.Definitions {
				require.True(
					t,
					d.Name != "" && 1 <= d.StartLine && d.StartLine <= d.EndLine && d.EndLine <= lines,
					"%+v in %q",
					d,
					src,
				)
			}
		}
	}
}

func TestPathologicalSourceReturns(t *testing.T) {
	var stairs strings.Builder
	for i := range 1100 {
		stairs.WriteString(strings.Repeat(" ", i) + "if x:\n")
	}
	long := strings.Repeat("A", 2000)
	for _, c := range []struct{ path, source string }{
		{"a.go", "package a\nvar x = " + strings.Repeat("(", 20000) + "1" + strings.Repeat(")", 20000)},
		{"a.js", strings.Repeat("[", 20000)},
		{"a.c", strings.Repeat(" ", 3<<20)},
		{"a.py", stairs.String()},
		{"a.py", strings.Repeat(`f"{`, 2000)},
		{"a.kt", "val x = " + strings.Repeat(`"${`, 2000)},
		{"a.cs", "var x = " + strings.Repeat(`$"{`, 2000)},
		{"a.rb", strings.Repeat(`"#{`, 2000)},
		{"a.rb", "x = <<" + long + "\n" + long + "\n"},
		{"a.rb", "x = <<" + long[:300] + "\ntext\n" + long[:300] + "\n"},
		{"a.php", "<?php $x = <<<" + long + "\n" + long + ";\n"},
	} {
		t.Run(c.path, func(t *testing.T) {
			file, ok := syntax.Parse(c.path, []byte(c.source))
			require.True(t, ok)
			require.LessOrEqual(t, len(file.Definitions), 1)
		})
	}
}
