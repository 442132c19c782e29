// Package proof tests the reproduction of findings through the binary, on a real Docker engine.
package proof

import (
	"encoding/json"
	"maps"
	"sync/atomic"
	"testing"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

func TestMain(m *testing.M) { stack.Main(m) }

type fields map[string]any

func (f fields) with(changes fields) fields {
	changed := maps.Clone(f)
	maps.Copy(changed, changes)
	return changed
}

const (
	total   = "def total(prices):\n    return sum(prices)\n"
	average = "\n\ndef average(prices):\n    return total(prices) / len(prices)\n"
	guarded = "    return total(prices) / len(prices) if prices else 0"
)

var (
	before = githubtest.Files{
		"shop.py": total, "test_shop.py": "import shop\n\n\ndef test_total():\n    assert shop.total([1, 2]) == 3\n",
	}
	after = githubtest.Files{
		"shop.py":         total + average,
		"test_average.py": "import shop\n\n\ndef test_average():\n    assert shop.average([1, 2]) == 1.5\n",
	}

	division = fields{
		"path": "shop.py", "line": 6, "evidence": "return total(prices) / len(prices)", "severity": "major",
		"title": "Division by zero for an empty basket", "body": "An empty list raises `ZeroDivisionError`.",
	}
	emptyBasket = test("assert shop.average([]) == 0").with(fields{"fix": fix(guarded)})
)

func test(body string) fields {
	return fields{
		"test_path": "test_proof.py", "test_name": "test_proof", "expected_failure": "ZeroDivisionError",
		"test_code": "import shop\n\n\ndef test_proof():\n    " + body + "\n",
	}
}

func fix(line string) fields { return fields{"start_line": 6, "end_line": 6, "text": line} }

// script reports the findings, refutes none, and writes the tests in turn, the last for ever.
func script(findings []fields, tests ...fields) modeltest.Script {
	var written atomic.Int32
	return func(call modeltest.Call) modeltest.Response {
		var reply any
		switch call.Task {
		case "logic":
			reply = fields{"findings": findings}
		case "prove":
			reply = tests[min(int(written.Add(1)), len(tests))-1]
		default:
			return modeltest.Response{Text: modeltest.Blank(call.Schema)}
		}
		text, _ := json.Marshal(reply)
		return modeltest.Response{Text: string(text)}
	}
}

func proofCalls(model *modeltest.Server) (count int) {
	for _, call := range model.Calls() {
		if call.Task == "prove" {
			count++
		}
	}
	return count
}
