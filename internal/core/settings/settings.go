// Package settings holds what a repository may choose, and resolves it from its layers.
package settings

// Repository is the resolved settings of one repository, as in .github/assay.yml.
type Repository struct {
	Review Review `json:"review"`
	Tests  Tests  `json:"tests"`
}

// Review shapes the review.
type Review struct {
	Enabled bool `json:"enabled" doc:"Review pull requests. The tests run either way."`
	// Specialists is a subset of logic, security, style and tests.
	Specialists  []string      `json:"specialists"  doc:"The specialists that run."`
	Include      []string      `json:"include"      doc:"Review only the files that match one of these patterns. Empty means every file."`
	Exclude      []string      `json:"exclude"      doc:"Never review the files that match one of these patterns."`
	Instructions []Instruction `json:"instructions" doc:"What the specialists should know about parts of the repository."`
	MinSeverity  string        `json:"min_severity" doc:"The least severe finding to report."`
	MaxComments  int           `json:"max_comments" doc:"The most inline comments in one review. The rest are listed in the summary."`
	Language     string        `json:"language"     doc:"The language to write in. Empty means that of the pull request."`
	SkipMarkers  []string      `json:"skip_markers" doc:"A pull request whose title holds one of these, whole, gets no review."`
	SkipLabels   []string      `json:"skip_labels"  doc:"A pull request with one of these labels gets no review."`
	Bots         bool          `json:"bots"         doc:"Review pull requests that bots open."`
}

// Instruction is guidance for the files that match a pattern.
type Instruction struct {
	Path string `json:"path" doc:"A pattern such as src/**/*.go."`
	Text string `json:"text" doc:"The guidance."`
}

// Tests shapes the run in the sandbox. Zero values leave the choice to detection and the operator.
type Tests struct {
	Image          string    `json:"image"           doc:"The container image. Empty means the one for the detected language and version."`
	Install        string    `json:"install"         doc:"The shell command that installs dependencies, with the network."`
	Test           string    `json:"test"            doc:"The shell command that runs the tests, with no network."`
	JUnit          string    `json:"junit"           doc:"Where the test command writes JUnit XML, from the repository's root."`
	TimeoutSeconds int       `json:"timeout_seconds" doc:"The time limit of the tests, up to the operator's."`
	MemoryMB       int       `json:"memory_mb"       doc:"The memory limit, up to the operator's."`
	Services       []Service `json:"services"        doc:"Containers that the tests reach on loopback."`
	// Excuse is a subset of preexisting and flaky.
	Excuse []string `json:"excuse" doc:"Kinds of failure that do not fail the verdict."`
}

// Service is a container, such as a database, that runs beside the tests.
type Service struct {
	Image string            `json:"image" doc:"The container image."`
	Port  int               `json:"port"  doc:"The tests start once this port accepts connections."`
	Env   map[string]string `json:"env"   doc:"The container's environment."`
}

// Defaults are the settings of a repository that has chosen nothing.
func Defaults() Repository {
	return Repository{Review: Review{
		Enabled:     true,
		Specialists: []string{"logic", "security", "style", "tests"},
		MinSeverity: "minor",
		MaxComments: 10,
		SkipMarkers: []string{"WIP", "[skip review]", "[skip ci]"},
		Bots:        true,
	}}
}
