package diff

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// No line of a hunk can start with either of these.
const (
	fileMark = "diff --git "
	hunkMark = "@@"
)

// section is one file's part of a patch. A binary or oversized one has only its header.
type section struct {
	text             []byte
	firstLine        int
	binary, tooLarge bool
}

// sectionReader splits a patch into files, because gitdiff would hold the whole
// patch in memory.
type sectionReader struct {
	reader *bufio.Reader
	line   []byte // read but not yet used; empty at the end
	number int
}

func newSectionReader(r io.Reader) *sectionReader {
	return &sectionReader{reader: bufio.NewReaderSize(r, 64<<10)}
}

// next returns io.EOF after the last section.
func (r *sectionReader) next() (section, error) {
	if err := r.skipToFile(); err != nil {
		return section{}, err
	}
	s := section{firstLine: r.number}
	headerEnd, cost := 0, 0
	for {
		if headerEnd == 0 {
			s.binary = r.at("Binary files ") || r.at("GIT binary patch")
			if s.binary || r.at(hunkMark) {
				headerEnd = len(s.text)
			}
		}
		cost += len(r.line) + lineCost
		switch {
		case s.binary:
		case cost > maxFileCost && headerEnd == 0:
			return section{}, fmt.Errorf("the header at line %d is too long", s.firstLine)
		case cost > maxFileCost:
			s.text, s.tooLarge = s.text[:headerEnd], true
		case headerEnd == 0:
			s.text = appendHeader(s.text, r.line)
		default:
			s.text = append(s.text, r.line...)
		}
		if err := r.advance(); err != nil {
			return section{}, err
		}
		if len(r.line) == 0 || r.at(fileMark) {
			return s, nil
		}
	}
}

func (r *sectionReader) skipToFile() error {
	for !r.at(fileMark) {
		if r.at(hunkMark+" -") || r.at("diff --cc ") {
			return fmt.Errorf("line %d: only git's two-sided format, which starts with %q, is understood",
				r.number, fileMark)
		}
		if err := r.advance(); err != nil {
			return err
		}
		if len(r.line) == 0 {
			return io.EOF
		}
	}
	return nil
}

func (r *sectionReader) at(prefix string) bool { return bytes.HasPrefix(r.line, []byte(prefix)) }

// advance reads the next line. Of a line over maxFileCost it keeps only enough
// to show that it is too long.
func (r *sectionReader) advance() error {
	r.line = r.line[:0]
	r.number++
	for {
		part, err := r.reader.ReadSlice('\n')
		if len(r.line) <= maxFileCost {
			r.line = append(r.line, part...)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

// appendHeader appends a header line. In quoted names, it writes in octal what
// gitdiff would misread: a final backslash, and bytes that are not UTF-8.
func appendHeader(text, line []byte) []byte {
	quoted := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case quoted && c == '\\' && i+1 < len(line) && (line[i+1] == '\\' || line[i+1] == '"'):
			i++
			text = fmt.Appendf(text, `\%03o`, line[i])
		case quoted && c >= 0x80:
			text = fmt.Appendf(text, `\%03o`, c)
		default:
			quoted = quoted != (c == '"')
			text = append(text, c)
		}
	}
	return text
}
