package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// document is one YAML document or one JSON value of a file.
type document struct {
	// start is where its text begins in the file.
	start  int
	text   []byte
	isJSON bool
	value  any
	edits  []edit
}

// splitJSON reports false unless the text is a series of JSON objects.
func splitJSON(text []byte) ([]*document, bool) {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return nil, false
	}
	var documents []*document
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return documents, errors.Is(err, io.EOF)
		}
		documents = append(documents, &document{start: int(decoder.InputOffset()) - len(raw), text: raw, isJSON: true})
	}
}

// separator is a line at which kubectl splits a file, before it parses any of it.
var separator = regexp.MustCompile(`(?m)(?:^|\r)---[ \t]*(?:#[^\r\n]*)?(?:\r\n|\r|\n|\z)`)

func splitYAML(text []byte) []*document {
	var documents []*document
	start := 0
	for _, found := range append(separator.FindAllIndex(text, -1), []int{len(text), len(text)}) {
		piece := text[start:found[0]]
		// A directive such as %YAML belongs to the separator after it.
		if !bytes.HasPrefix(piece, []byte("%")) {
			documents = append(documents, &document{start: start, text: piece, isJSON: json.Valid(piece)})
		}
		start = found[1]
	}
	return documents
}

// decode reads YAML with kubectl's library, so that a word such as yes means what it means there.
func (d *document) decode(text []byte) (value any, err error) {
	if !d.isJSON {
		if text, err = yaml.YAMLToJSON(text); err != nil {
			return nil, err
		}
	}
	err = kjson.Unmarshal(text, &value)
	return value, err
}

var (
	errorLine = regexp.MustCompile(`^yaml: line (\d+): `)
	// fixedProblem matches the library's messages that are constant text. The others quote from the file.
	fixedProblem = regexp.MustCompile(`^yaml: (?:line \d+: )?((?:did not find|could not find|found|mapping (?:keys|values) are|` +
		`block sequence entries|control characters|(?:invalid|incomplete)[a-z ]* UTF-8|document contains excessive|exceeded max depth).*)$`)
)

// syntaxError words an error anew, with the line as the file counts it.
func syntaxError(err error, firstLine int) error {
	line, problem := firstLine, "an anchor, a tag, a key or a number cannot be read"
	if match := errorLine.FindStringSubmatch(err.Error()); match != nil {
		within, _ := strconv.Atoi(match[1])
		line += within - 1
	}
	if match := fixedProblem.FindStringSubmatch(strings.TrimSpace(err.Error())); match != nil {
		problem = match[1]
	}
	return fmt.Errorf("line %d: not valid YAML or JSON: %s", line, problem)
}
