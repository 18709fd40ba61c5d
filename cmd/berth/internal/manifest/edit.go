package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// edit replaces the string at a path or, if count is set, the number.
type edit struct {
	path     []string
	from, to string
	count    *int64
}

func (e edit) value() any {
	if e.count != nil {
		return *e.count
	}
	return e.to
}

// splice replaces some bytes of a document.
type splice struct {
	start, end int
	text       string
}

// Replace changes the string at a JSON pointer, for Write.
func (o *Item) Replace(pointer, from, to string) { o.change(pointer, edit{from: from, to: to}) }

// SetCount changes the number at a JSON pointer, for Write.
func (o *Item) SetCount(pointer string, count int64) {
	o.change(pointer, edit{to: strconv.FormatInt(count, 10), count: &count})
}

func (o *Item) change(pointer string, e edit) {
	path := slices.Clone(o.path)
	for _, step := range strings.Split(pointer, "/")[1:] {
		path = append(path, strings.NewReplacer("~1", "/", "~0", "~").Replace(step))
	}
	e.path = path
	o.document.edits = append(o.document.edits, e)
}

// Write writes files as one stream, in UTF-8. All but the strings that were replaced stays byte for byte.
// It writes nothing if a replacement would change anything else, as it may through a YAML anchor.
func Write(out io.Writer, files []*File) error {
	var stream bytes.Buffer
	allJSON := !slices.ContainsFunc(files, func(f *File) bool { return !f.isJSON })
	for i, f := range files {
		if i > 0 && !bytes.HasSuffix(stream.Bytes(), []byte("\n")) {
			stream.WriteByte('\n')
		}
		if i > 0 && !allJSON {
			stream.WriteString("---\n")
		}
		written := 0
		for j, d := range f.documents {
			text, err := d.edited()
			if err != nil {
				at := slices.IndexFunc(f.Objects, func(o *Item) bool { return o.document == d })
				return fmt.Errorf("%s: %w", f.Objects[at].Place, err)
			}
			if j > 0 && f.isJSON && !allJSON {
				stream.WriteString("\n---\n")
			}
			stream.Write(f.text[written:d.start])
			stream.Write(text)
			written = d.start + len(d.text)
		}
		stream.Write(f.text[written:])
	}
	_, err := stream.WriteTo(out)
	return err
}

var errNotAlone = errors.New("a value shares its text with something else, as through a YAML anchor; change it by hand")

// edited returns the document's new text, once it has read that back as the old value with the edits and no more.
func (d *document) edited() ([]byte, error) {
	if len(d.edits) == 0 {
		return d.text, nil
	}
	locate := d.locator()
	wanted, _ := d.decode(d.text) // it has been read before
	var splices []splice
	for _, e := range d.edits {
		s, found := locate(e)
		if !found || !set(wanted, e.path, e.value()) {
			return nil, errNotAlone
		}
		splices = append(splices, s)
	}
	slices.SortFunc(splices, func(a, b splice) int { return cmp.Compare(a.start, b.start) })
	text, copied := make([]byte, 0, len(d.text)), 0
	for _, s := range splices {
		if s.start >= copied { // edits that meet in one anchor are made once
			text, copied = append(append(text, d.text[copied:s.start]...), s.text...), s.end
		}
	}
	text = append(text, d.text[copied:]...)
	if got, err := d.decode(text); err != nil || !reflect.DeepEqual(got, wanted) {
		return nil, errNotAlone
	}
	return text, nil
}

// set reports whether the path exists.
func set(value any, path []string, to any) bool {
	switch value := value.(type) {
	case map[string]any:
		if _, exists := value[path[0]]; exists && len(path) == 1 {
			value[path[0]] = to
			return true
		}
		return len(path) > 1 && set(value[path[0]], path[1:], to)
	case []any:
		i, err := strconv.Atoi(path[0])
		if err != nil || i < 0 || i >= len(value) {
			return false
		}
		if len(path) == 1 {
			value[i] = to
			return true
		}
		return set(value[i], path[1:], to)
	}
	return false
}

func quoted(value any) string {
	encoded, _ := json.Marshal(value) // a string or a number always encodes
	return string(encoded)
}
