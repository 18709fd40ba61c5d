package dump

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

var errJSONEnds = errors.New("the JSON ends too soon; the file may have been cut short")

// jsonReader reads a series of JSON values, and the items of a list one by one.
type jsonReader struct {
	file    *file
	text    []byte
	decoder *json.Decoder
	// line is where the present value begins.
	line int
}

func readJSON(text []byte, into *file) error {
	r := &jsonReader{file: into, text: text, decoder: json.NewDecoder(bytes.NewReader(text)), line: 1}
	r.decoder.UseNumber()
	for counted := 0; ; {
		rest := bytes.TrimLeft(text[r.decoder.InputOffset():], " \t\r\n")
		if len(rest) == 0 {
			return nil
		}
		start := len(text) - len(rest)
		r.line += bytes.Count(text[counted:start], []byte("\n"))
		counted = start
		value, err := r.value(rest[0])
		if err != nil {
			return r.explain(err, rest)
		}
		if err := into.document(r.line, value); err != nil {
			return err
		}
	}
}

// value returns a top-level value without the items that it has handed on.
func (r *jsonReader) value(opening byte) (value any, err error) {
	switch opening {
	case '[':
		return []any{}, r.items()
	case '{':
		return r.object()
	}
	err = r.decoder.Decode(&value)
	return value, err
}

func (r *jsonReader) object() (map[string]any, error) {
	fields := map[string]any{}
	return fields, r.eachElement(func() error {
		token, err := r.decoder.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		if rest := bytes.TrimLeft(r.text[r.decoder.InputOffset():], ": \t\r\n"); key == "items" && bytes.HasPrefix(rest, []byte("[")) {
			fields[key] = []any{}
			return r.items()
		}
		var value any
		err = r.decoder.Decode(&value)
		fields[key] = value
		return err
	})
}

func (r *jsonReader) items() error {
	return r.eachElement(func() error {
		var item any
		if err := r.decoder.Decode(&item); err != nil {
			return err
		}
		return r.file.item(r.line, item)
	})
}

// eachElement reads an opening bracket or brace, the elements, and the closing one.
func (r *jsonReader) eachElement(read func() error) error {
	_, err := r.decoder.Token()
	for err == nil && r.decoder.More() {
		err = read()
	}
	if err == nil {
		_, err = r.decoder.Token()
	}
	return err
}

// explain locates the fault in the present value.
func (r *jsonReader) explain(err error, value []byte) error {
	if errors.Is(err, errTooDeep) {
		return err
	}
	line := r.line
	// Only Unmarshal gives an exact offset.
	if syntax, isSyntax := errors.AsType[*json.SyntaxError](json.Unmarshal(value, new(json.RawMessage))); isSyntax {
		line += bytes.Count(value[:max(syntax.Offset-1, 0)], []byte("\n"))
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF):
		return fmt.Errorf("line %d: %w", line, errJSONEnds)
	case strings.Contains(err.Error(), "exceeded max depth"):
		return fmt.Errorf("line %d: %w", line, errTooDeep)
	}
	return fmt.Errorf("line %d: not valid JSON", line)
}
