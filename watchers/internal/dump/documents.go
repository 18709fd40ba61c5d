package dump

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

const (
	maxFileSize = 256 << 20
	maxNesting  = 200
)

var (
	errTooLarge = fmt.Errorf("it is larger than %d MiB; split it by namespace or kind", maxFileSize>>20)
	errTooDeep  = fmt.Errorf("it is nested deeper than %d levels", maxNesting)
)

// document is one top-level value of a file, and the line on which it begins.
type document struct {
	line  int
	value any
}

// readDocuments decodes a stream of JSON values or of YAML documents, and drops the empty ones.
func readDocuments(input io.Reader) ([]document, error) {
	limited := &io.LimitedReader{R: input, N: maxFileSize + 1}
	text, err := io.ReadAll(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	switch {
	case limited.N == 0:
		return nil, errTooLarge
	case err != nil:
		return nil, err
	case !utilyaml.IsJSONBuffer(text):
		return yamlDocuments(text)
	}
	documents, err := jsonDocuments(text)
	if err != nil {
		// As for kubectl, what begins with a brace may still be YAML: flow style, or JSON with "---" between.
		if documents, yamlErr := yamlDocuments(text); yamlErr == nil {
			return documents, nil
		}
	}
	return documents, err
}

func jsonDocuments(text []byte) ([]document, error) {
	var documents []document
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for line, counted := 1, 0; ; {
		rest := bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n")
		if len(rest) == 0 {
			return documents, nil
		}
		start := len(text) - len(rest)
		line, counted = line+bytes.Count(text[counted:start], []byte("\n")), start
		var value any
		if err := decoder.Decode(&value); err != nil {
			return nil, jsonError(rest, line, err)
		}
		if value != nil {
			documents = append(documents, document{line: line, value: value})
		}
	}
}

// jsonError locates the fault in a value that begins on a given line.
func jsonError(value []byte, line int, err error) error {
	// Only Unmarshal gives an exact offset.
	if syntax, isSyntax := errors.AsType[*json.SyntaxError](json.Unmarshal(value, new(json.RawMessage))); isSyntax {
		line += bytes.Count(value[:max(syntax.Offset-1, 0)], []byte("\n"))
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("line %d: the JSON ends too soon; the file may have been cut short", line)
	case strings.Contains(err.Error(), "exceeded max depth"):
		return fmt.Errorf("line %d: %w", line, errTooDeep)
	}
	return fmt.Errorf("line %d: not valid JSON", line)
}

func yamlDocuments(text []byte) ([]document, error) {
	var documents []document
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for number := 1; ; number++ {
		var node yaml.Node
		err := decoder.Decode(&node)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		var value any
		if err == nil {
			err = node.Decode(&value)
		}
		if err != nil {
			return nil, yamlError(number, err)
		}
		if value != nil {
			documents = append(documents, document{line: node.Content[0].Line, value: value})
		}
	}
}

var (
	yamlLine = regexp.MustCompile(`^yaml: (?:unmarshal errors:\s+)?(line \d+): `)
	// fixedYAMLProblem matches the library's messages that are constant text. The others quote from the file.
	fixedYAMLProblem = regexp.MustCompile(`^yaml: (?:line \d+: )?((?:did not find|could not find|found|` +
		`mapping (?:keys|values) are|block sequence entries|` +
		`control characters|(?:invalid|incomplete)[a-z ]* UTF-8|document contains excessive) .*)$`)
)

func yamlError(number int, err error) error {
	message, place := err.Error(), fmt.Sprintf("document %d", number)
	if match := yamlLine.FindStringSubmatch(message); match != nil {
		place = match[1]
	}
	if match := fixedYAMLProblem.FindStringSubmatch(message); match != nil {
		return fmt.Errorf("%s: not valid YAML: %s", place, match[1])
	}
	switch {
	case strings.Contains(message, "exceeded max depth"):
		return fmt.Errorf("%s: %w", place, errTooDeep)
	case strings.Contains(message, "already defined"):
		return fmt.Errorf(`%s: a key is repeated; if outputs were joined, put a line "---" between them`, place)
	}
	return fmt.Errorf("%s: not valid YAML: an anchor, a tag or a key cannot be resolved", place)
}

func nestedBeyond(value any, levels int) bool {
	if levels < 0 {
		return true
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if nestedBeyond(item, levels-1) {
				return true
			}
		}
	case map[string]any:
		for _, field := range value {
			if nestedBeyond(field, levels-1) {
				return true
			}
		}
	}
	return false
}
