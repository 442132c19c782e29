package verify

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxSuiteDepth keeps a report of nothing but opening tags from growing the parser's stack.
const maxSuiteDepth = 100

var errNotReport = errors.New("not a test report")

// parseReport reads JUnit XML, or the JSON that Jest and Vitest write.
func parseReport(content string) ([]testCase, error) {
	if strings.HasPrefix(strings.TrimSpace(content), "{") {
		return parseJest(content)
	}
	return parseJUnit(content)
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Line    string        `xml:"line,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	// Status is how CTest and GoogleTest mark a test that failed or did not run.
	Status string `xml:"status,attr"`
}

// boundedXML refuses what would cost the worker far more memory than the report's size.
type boundedXML struct {
	decoder *xml.Decoder
	depth   int
	// problems counts the failures and errors so far, of whatever kind and wherever they stand.
	problems int
}

var problemElement = regexp.MustCompile(`^(failure|error|(flaky|rerun)(Failure|Error))$`)

func (b *boundedXML) Token() (xml.Token, error) {
	token, err := b.decoder.Token()
	switch token := token.(type) {
	case xml.StartElement:
		if problemElement.MatchString(token.Name.Local) {
			b.problems++
		}
		if b.depth++; b.depth > maxSuiteDepth {
			return nil, errNotReport
		}
	case xml.EndElement:
		b.depth--
	}
	return token, err
}

var characterReference = regexp.MustCompile(`&#(\d+|[xX][0-9a-fA-F]+);`)

// legalXML drops the colours and stray bytes that runners copy from a test into their reports, as they are or
// as references such as "&#27;". XML allows neither.
func legalXML(content string) string {
	content = characterReference.ReplaceAllStringFunc(content, func(reference string) string {
		digits, base := strings.ToLower(strings.Trim(reference, "&#;")), 10
		if hex, isHex := strings.CutPrefix(digits, "x"); isHex {
			digits, base = hex, 16
		}
		code, err := strconv.ParseInt(digits, base, 32)
		switch {
		case err != nil, !utf8.ValidRune(rune(code)), code == 0xFFFE, code == 0xFFFF:
			return ""
		case code == '\x1b':
			return "\x1b"
		case code < ' ' && code != '\t' && code != '\n':
			return ""
		}
		return reference
	})
	// Only colours go whole: another escape sequence, or a carriage return, could take a tag with it.
	content = colour.ReplaceAllString(strings.ToValidUTF8(content, "\uFFFD"), "")
	return strings.Map(func(r rune) rune {
		if r < ' ' && r != '\t' && r != '\n' || r == 0xFFFE || r == 0xFFFF {
			return -1
		}
		return r
	}, content)
}

var colour = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)

func parseJUnit(content string) ([]testCase, error) {
	raw := xml.NewDecoder(strings.NewReader(legalXML(content)))
	raw.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	raw.Strict = false
	bounded := &boundedXML{decoder: raw}
	decoder := xml.NewTokenDecoder(bounded)
	countsProblems := false
	var cases []testCase
	var suites []string
	for isReport := false; len(cases) <= maxCases; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && isReport {
			if countsProblems && bounded.problems == 0 {
				cases = append(cases, suiteFailure(nil, "The report counts failures that it does not list."))
			}
			return cases, nil
		}
		if err != nil {
			return nil, errNotReport
		}
		if end, ok := token.(xml.EndElement); ok && end.Name.Local == "testsuite" {
			suites = suites[:max(0, len(suites)-1)]
		}
		switch start, _ := token.(xml.StartElement); start.Name.Local {
		case "testsuites":
			isReport = true
			countsProblems = countsProblems || declaresProblems(start)
		case "testsuite":
			isReport, suites = true, append(suites, attribute(start, "name"))
			countsProblems = countsProblems || declaresProblems(start)
		case "error", "failure": // Those of a test are read with it, so this is a whole suite's.
			var problem junitProblem
			if err := decoder.DecodeElement(&problem, &start); err != nil {
				return nil, errNotReport
			}
			cases = append(cases, suiteFailure(suites, cmp.Or(problem.Message, problem.Text)))
		case "testcase":
			var c junitCase
			if err := decoder.DecodeElement(&c, &start); err != nil {
				return nil, errNotReport
			}
			cases = append(cases, c.testCase(suites))
		}
	}
	return nil, errNotReport
}

func declaresProblems(suite xml.StartElement) bool {
	failures, _ := strconv.Atoi(attribute(suite, "failures"))
	errs, _ := strconv.Atoi(attribute(suite, "errors"))
	return failures > 0 || errs > 0
}

// suiteFailure is a failure of the innermost of the suites that belongs to none of its tests.
func suiteFailure(suites []string, message string) testCase {
	name := suiteCase
	if len(suites) > 0 {
		name = cmp.Or(suites[len(suites)-1], name)
	}
	return testCase{name: name, status: failed, whole: true, message: message, trace: message}
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value[:min(len(a.Value), 200)] // It is repeated in every name beneath it.
		}
	}
	return ""
}

var identifier = regexp.MustCompile(`^[\pL_][\pL\pN_]*`)

func (c junitCase) testCase(suites []string) testCase {
	line, _ := strconv.ParseInt(c.Line, 10, 31)
	result := testCase{name: c.Name, file: c.File, line: max(0, int(line)), selector: identifier.FindString(c.Name)}
	module := strings.ReplaceAll(strings.TrimSuffix(c.File, ".py"), "/", ".")
	class, inModule := strings.CutPrefix(c.Class, module)
	switch {
	case named(c.File, "*.py") && c.Class == "": // pytest could not collect the file.
		result.name, result.selector, result.whole = c.File, "", true
	case named(c.File, "*.py") && inModule:
		result.name = c.File + strings.ReplaceAll(class, ".", "::") + "::" + c.Name
		result.line++ // pytest counts from zero.
	case c.Class == "test": // Node's runner gives every test this class, and names a file that crashed as a test.
		result.name = strings.Join(
			append(suites[max(0, len(suites)-5):len(suites):len(suites)], relative(c.Name, sourceDir)), " > ",
		)
		result.whole = named(c.Name, "*.*js", "*.*ts")
	case c.Class != "":
		// Surefire gives no method's name when a whole class fails.
		result.name, result.whole = strings.TrimSuffix(c.Class+"."+c.Name, "."), c.Name == ""
		result.group = path.Dir(strings.ReplaceAll(c.Class, ".", "/"))
		result.class = c.Class
	}
	switch c.Status {
	case "fail", "failed", "error":
		result.status = failed
	case "notrun", "disabled", "skipped":
		result.status = skipped
	}
	if problem := cmp.Or(c.Failure, c.Error); problem != nil {
		result.status, result.message, result.trace = failed, cmp.Or(problem.Message, problem.Text), problem.Text
		if result.whole {
			result.message = cmp.Or(problem.Text, problem.Message)
		}
	}
	if c.Skipped != nil && c.Error == nil && (c.Failure == nil || c.Class == "test") { // Node's "todo" tests may fail.
		result.status, result.message = skipped, cmp.Or(c.Skipped.Message, c.Skipped.Text)
		if result.whole { // pytest then says only "collection skipped".
			result.message = cmp.Or(c.Skipped.Text, c.Skipped.Message)
		}
	}
	return result
}

func parseJest(content string) ([]testCase, error) {
	var report struct {
		NumTotalTests *int
		Success       *bool
		TestResults   []struct {
			Name, Status, Message string
			AssertionResults      []struct {
				FullName, Status string
				FailureMessages  []string
			}
		}
	}
	if strings.Count(content, "{") > 2*maxCases || strings.Count(content, ",") > 8*maxCases ||
		json.Unmarshal([]byte(content), &report) != nil || report.NumTotalTests == nil {
		return nil, errNotReport
	}
	var cases []testCase
	for _, file := range report.TestResults {
		name := relative(file.Name[:min(len(file.Name), 300)], sourceDir)
		accounted := file.Status != "failed"
		for _, test := range file.AssertionResults {
			c := testCase{name: name + " > " + strings.TrimSpace(test.FullName), file: file.Name, status: skipped}
			switch test.Status {
			case "passed":
				c.status = passed
			case "failed":
				c.trace = strings.Join(test.FailureMessages, "\n")
				c.message, _, _ = strings.Cut(c.trace, "\n    at ")
				c.status, accounted = failed, true
			}
			cases = append(cases, c)
		}
		if !accounted {
			cases = append(
				cases,
				testCase{
					name:    name,
					status:  failed,
					whole:   true,
					file:    file.Name,
					message: file.Message,
					trace:   file.Message,
				},
			)
		}
	}
	anyFailed := slices.ContainsFunc(cases, func(c testCase) bool { return c.status == failed })
	if report.Success != nil && !*report.Success && len(cases) > 0 && !anyFailed {
		cases = append(cases, suiteFailure(nil, "The report says that the run failed, and names no test."))
	}
	return cases, nil
}
