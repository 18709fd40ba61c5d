package dump

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var errRepeatedKey = errors.New(`a key is repeated; if outputs were joined, put a line "---" between them`)

// yamlReader puts the pieces of a listSplitter together again, but for the items, which it hands on one by one.
type yamlReader struct {
	file  *file
	split *listSplitter
	// number, line and value describe the document that is being read. It has begun once line is set.
	number, line int
	value        any
	// openEnded is whether nothing has come after the document's last object that would show it to be whole.
	openEnded bool
}

func readYAML(input io.Reader, into *file) error {
	r := &yamlReader{file: into, split: &listSplitter{from: bufio.NewReader(input)}}
	decoder := yaml.NewDecoder(r.split)
	for {
		var piece yaml.Node
		err := decoder.Decode(&piece)
		switch {
		case errors.Is(err, io.EOF):
			return r.endFile()
		case err != nil:
			return r.explain(err, r.number+1)
		}
		if err := r.take(piece.Content[0]); err != nil {
			return err
		}
	}
}

func (r *yamlReader) take(piece *yaml.Node) error {
	continued := piece.Tag == continues
	if !continued {
		if err := r.endDocument(); err != nil {
			return err
		}
		r.number++
	}
	var value any
	if err := piece.Decode(&value); err != nil {
		return r.explain(err, r.number)
	}
	if value == nil {
		return nil
	}
	r.line = cmp.Or(r.line, r.split.lineInFile(piece.Line))
	items, isList := value.([]any)
	switch {
	case !continued:
		r.value, r.openEnded = value, piece.Style != yaml.FlowStyle
		return nil
	case isList:
		r.openEnded = true
		return r.takeItems(items)
	}
	r.openEnded = false
	return r.takeKeysAfterItems(piece, value)
}

func (r *yamlReader) takeItems(items []any) error {
	if fields, isObject := r.value.(map[string]any); isObject {
		fields["items"] = []any{}
	} else if r.value == nil {
		r.value = []any{}
	}
	for _, item := range items {
		if err := r.file.item(r.line, item); err != nil {
			return err
		}
	}
	return nil
}

func (r *yamlReader) takeKeysAfterItems(piece *yaml.Node, value any) error {
	fields, isObject := r.value.(map[string]any)
	more, hasKeys := value.(map[string]any)
	line := r.split.lineInFile(piece.Line)
	if !isObject || !hasKeys {
		return fmt.Errorf("line %d: not valid YAML: the list is followed by something that is not part of it", line)
	}
	for i := 0; i < len(piece.Content); i += 2 {
		key := piece.Content[i]
		if _, repeated := fields[key.Value]; repeated {
			return fmt.Errorf("line %d: %w", r.split.lineInFile(key.Line), errRepeatedKey)
		}
	}
	maps.Copy(fields, more)
	return nil
}

func (r *yamlReader) endDocument() error {
	line, value := r.line, r.value
	r.line, r.value = 0, nil
	return r.file.document(line, value)
}

func (r *yamlReader) endFile() error {
	if err := r.endDocument(); err != nil {
		return err
	}
	if r.openEnded {
		r.file.judgeEnd(!strings.ContainsRune("\n\r}]'\"", rune(r.split.last)))
	}
	return nil
}

var (
	yamlLine = regexp.MustCompile(`^yaml: (?:unmarshal errors:\s+)?line (\d+): `)
	// fixedYAMLProblem matches the library's messages that are constant text. The others quote from the file.
	fixedYAMLProblem = regexp.MustCompile(`^yaml: (?:line \d+: )?((?:did not find|could not find|found|` +
		`mapping (?:keys|values) are|block sequence entries|` +
		`control characters|(?:invalid|incomplete)[a-z ]* UTF-8|document contains excessive) .*)$`)
)

// explain words an error of the library anew, with the line as the file counts it.
func (r *yamlReader) explain(err error, document int) error {
	message, place := err.Error(), fmt.Sprintf("document %d", document)
	if match := yamlLine.FindStringSubmatch(message); match != nil {
		line, _ := strconv.Atoi(match[1])
		place = fmt.Sprintf("line %d", r.split.lineInFile(line))
	} else if r.file.items > 0 {
		place = fmt.Sprintf("after item %d", r.file.items)
	}
	if match := fixedYAMLProblem.FindStringSubmatch(message); match != nil {
		return fmt.Errorf("%s: not valid YAML: %s", place, match[1])
	}
	switch {
	case strings.Contains(message, "exceeded max depth"):
		return fmt.Errorf("%s: %w", place, errTooDeep)
	case strings.Contains(message, "already defined"):
		return fmt.Errorf("%s: %w", place, errRepeatedKey)
	}
	return fmt.Errorf("%s: not valid YAML: an anchor, a tag or a key cannot be resolved", place)
}
