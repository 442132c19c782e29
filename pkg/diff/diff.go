// Package diff reads git's patches and maps their lines to both sides of a change.
package diff

// Status says what happened to a file.
type Status string

// The statuses of a File. A change of mode alone is Modified, with no hunks.
const (
	Added    Status = "added"
	Deleted  Status = "deleted"
	Modified Status = "modified"
	Renamed  Status = "renamed"
)

// File is the change to one file. Paths and text are git's own bytes and need not be UTF-8.
type File struct {
	// Path is the name after the change, or the last name of a deleted file.
	Path string
	// OldPath is the name before the change; it is empty for an added file.
	OldPath string
	Status  Status
	// OldMode and Mode are git's modes, such as 0o100644. Each is zero if the
	// file does not exist or the patch does not say.
	OldMode, Mode uint32
	Binary        bool
	// TooLarge means that the file's hunks were left out to bound memory.
	TooLarge bool
	Hunks    []Hunk
}

// Hunk is a run of changed lines with the unchanged ones around them.
type Hunk struct {
	Lines []Line
}

// Line is one line of a hunk.
type Line struct {
	// Old and New count from 1. Old is 0 for an added line, and New is 0 for a removed one.
	Old, New int
	// Text has no final line feed; a carriage return is kept.
	Text string
}
