package diff_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/assaybot/assay/pkg/diff"
)

func ExampleParse() {
	files, err := diff.Parse(strings.NewReader(`diff --git a/mean.py b/mean.py
--- a/mean.py
+++ b/mean.py
@@ -1,2 +1,3 @@
 def mean(values):
+    assert values
     return sum(values) / len(values)
`))
	if err != nil {
		log.Fatal(err)
	}
	file := files[0]
	fmt.Println(file.Path, file.Status)
	if line, ok := file.AddedLine(2); ok {
		fmt.Printf("added %q\n", line.Text)
	}
	if number, ok := file.NewNumber(40); ok {
		fmt.Println("line 40 is now line", number)
	}
	fmt.Println(file.InOneHunk(1, 3), file.InOneHunk(3, 4))
	// Output:
	// mean.py modified
	// added "    assert values"
	// line 40 is now line 41
	// true false
}
