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
	decoder *json.Decoder
	// read has counted all that the decoder has taken in, some of which is still in its buffer.
	read lineCounter
	// line is where the present value begins.
	line int
}

type lineCounter int

func (c *lineCounter) Write(text []byte) (int, error) {
	*c += lineCounter(bytes.Count(text, []byte("\n")))
	return len(text), nil
}

func readJSON(input io.Reader, into *file) error {
	r := &jsonReader{file: into}
	r.decoder = json.NewDecoder(io.TeeReader(input, &r.read))
	r.decoder.UseNumber()
	for {
		token, err := r.decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var value any
		if err == nil {
			r.line, _ = r.position()
			value, err = r.rest(token)
		}
		if err != nil {
			return r.explain(err)
		}
		if err := into.document(r.line, value); err != nil {
			return err
		}
	}
}

// position returns the line that the decoder has come to, and what it has read ahead.
func (r *jsonReader) position() (line int, ahead []byte) {
	ahead, _ = io.ReadAll(r.decoder.Buffered()) // it is in memory
	return 1 + int(r.read) - bytes.Count(ahead, []byte("\n")), ahead
}

// rest returns the top-level value that begins with a token, without the items that it has handed on.
func (r *jsonReader) rest(first json.Token) (any, error) {
	switch first {
	case json.Delim('['):
		return []any{}, r.eachElement(r.item)
	case json.Delim('{'):
		fields := map[string]any{}
		return fields, r.eachElement(func() error { return r.field(fields) })
	}
	return first, nil
}

func (r *jsonReader) field(into map[string]any) error {
	token, err := r.decoder.Token()
	if err != nil {
		return err
	}
	key, _ := token.(string)
	var value any
	if key != "items" {
		err = r.decoder.Decode(&value)
	} else if token, err = r.decoder.Token(); token == json.Delim('{') {
		err = errors.New("the items are not a list")
	} else if err == nil {
		value, err = r.rest(token)
	}
	into[key] = value
	return err
}

func (r *jsonReader) item() error {
	var item any
	if err := r.decoder.Decode(&item); err != nil {
		return err
	}
	return r.file.item(r.line, item)
}

// eachElement reads up to a closing bracket or brace, and that too.
func (r *jsonReader) eachElement(read func() error) error {
	for r.decoder.More() {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := r.decoder.Token()
	return err
}

// explain locates a fault, and words it anew: the decoder's errors quote from the file.
func (r *jsonReader) explain(err error) error {
	line, ahead := r.position()
	// Only Unmarshal gives an exact offset.
	if syntax, isSyntax := errors.AsType[*json.SyntaxError](json.Unmarshal(ahead, new(json.RawMessage))); isSyntax {
		line += bytes.Count(ahead[:max(syntax.Offset-1, 0)], []byte("\n"))
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF):
		return fmt.Errorf("line %d: %w", line, errJSONEnds)
	case errors.Is(err, errTooDeep) || strings.Contains(err.Error(), "exceeded max depth"):
		return fmt.Errorf("line %d: %w", line, errTooDeep)
	}
	return fmt.Errorf("line %d: not valid JSON", line)
}
