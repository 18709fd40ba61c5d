package dump

import (
	"bufio"
	"bytes"
	"regexp"
	"slices"
)

// continues is the tag of a piece that belongs to the document before it.
const continues = "!berth/continues"

// listSplitter passes YAML on with each item of a top-level list made a document of its own. The parser holds a whole
// document at thirty times its size, and kubectl writes a cluster as one. Anchors still reach from piece to piece.
//
// It looks only at how lines begin. Should that split a quoted text, the parser fails: nothing is misread.
type listSplitter struct {
	from    *bufio.Reader
	pending bytes.Buffer
	err     error

	state splitState
	// indent is the column of the dashes of the list that is being split.
	indent int
	// lines counts the lines that were passed on, and added holds the numbers of those that were not in the file.
	lines int
	added []int
	// last is the file's last byte so far.
	last byte
}

type splitState int

const (
	// beforeItems is at the start of a document and after the key "items", where a list may begin.
	beforeItems splitState = iota
	inItems
	elsewhere
)

var (
	documentMark = regexp.MustCompile(`^(?:---|\.\.\.)\s*(?:#.*\s*)?$`)
	itemsKey     = regexp.MustCompile(`^items:\s*(?:#.*\s*)?$`)
	topLevelKey  = regexp.MustCompile(`^["']?\w+["']?:(?:\s|$)`)
)

func (s *listSplitter) Read(into []byte) (int, error) {
	for s.pending.Len() < len(into) && s.err == nil {
		var line []byte
		if line, s.err = s.from.ReadBytes('\n'); len(line) > 0 {
			s.pass(line)
		}
	}
	if s.pending.Len() == 0 {
		return 0, s.err
	}
	return s.pending.Read(into)
}

func (s *listSplitter) pass(line []byte) {
	content := bytes.TrimSpace(line)
	indent := len(line) - len(bytes.TrimLeft(line, " "))
	isItem := string(content) == "-" || bytes.HasPrefix(line[indent:], []byte("- "))
	switch {
	case len(content) == 0 || content[0] == '#':
	case isItem && (s.state == beforeItems || (s.state == inItems && indent == s.indent)):
		s.state, s.indent = inItems, indent
		s.beginPiece()
	case indent > 0:
		if s.state == beforeItems {
			s.state = elsewhere
		}
	case documentMark.Match(line):
		s.state = beforeItems
	case s.state != inItems || bytes.HasPrefix(line, []byte("---")):
		s.afterTopLevel(line)
	case topLevelKey.Match(line):
		s.beginPiece()
		s.afterTopLevel(line)
	}
	s.lines++
	s.last = line[len(line)-1]
	s.pending.Write(line)
}

func (s *listSplitter) afterTopLevel(line []byte) {
	s.state = elsewhere
	if itemsKey.Match(line) {
		s.state = beforeItems
	}
}

func (s *listSplitter) beginPiece() {
	s.lines++
	s.added = append(s.added, s.lines)
	s.pending.WriteString("--- " + continues + "\n")
}

// lineInFile undoes the shift that the added lines have caused. An added line stands for the one after it.
func (s *listSplitter) lineInFile(passed int) int {
	before, _ := slices.BinarySearch(s.added, passed)
	return passed - before
}
