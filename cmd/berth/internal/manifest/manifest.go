// Package manifest reads the files that kubectl apply takes, and changes single strings in them without touching the rest.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/inputs"
)

// maxFileSize is far above what the API server takes for one object.
const maxFileSize = 16 << 20

// Item is one object of a file.
type Item struct {
	unstructured.Unstructured
	// Place names its file and the line on which its document begins.
	Place string

	document *document
	// path leads from the document to an item of a list.
	path []string
}

// File is one manifest.
type File struct {
	Objects []*Item

	text      []byte
	isJSON    bool
	documents []*document
}

// Read reads files, the manifests in folders, and stdin for "-". No error quotes a value from a file.
func Read(paths []string, recursive bool, stdin io.Reader) ([]*File, error) {
	var files []*File
	for _, path := range paths {
		names, err := filesAt(path, recursive)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			file, err := open(name, stdin)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
	}
	return files, nil
}

func filesAt(path string, recursive bool) ([]string, error) {
	if strings.HasPrefix(path, "http://") || strings.HasPrefix(path, "https://") {
		return nil, errors.New("berth downloads nothing: pipe the manifest into -f -")
	}
	names, err := inputs.At(path, recursive)
	if errors.Is(err, inputs.ErrEmptyFolder) && !recursive {
		err = fmt.Errorf("%w; -R looks in the folders below it too", err)
	}
	return names, err
}

func open(name string, stdin io.Reader) (*File, error) {
	input := stdin
	if name == "-" {
		name = "standard input"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		input = file
	}
	file, err := parse(name, input)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return file, nil
}

func parse(name string, input io.Reader) (*File, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("it is larger than %d MiB", maxFileSize>>20)
	}
	f := &File{text: text}
	if f.documents, f.isJSON = splitJSON(text); !f.isJSON {
		f.documents = splitYAML(text)
	}
	line, counted := 1, 0
	for _, d := range f.documents {
		line, counted = line+bytes.Count(text[counted:d.start], []byte("\n")), d.start
		if d.value, err = d.decode(d.text); err != nil {
			return nil, syntaxError(err, line)
		}
		if err := f.take(d, fmt.Sprintf("%s, line %d", name, line), d.value, nil); err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
	}
	return f, nil
}

// take adds an object, or the items of a list.
func (f *File) take(d *document, place string, value any, path []string) error {
	if value == nil {
		return nil
	}
	fields, _ := value.(map[string]any)
	object := &Item{Unstructured: unstructured.Unstructured{Object: fields}, Place: place, document: d, path: path}
	if object.GetKind() == "" || object.GetAPIVersion() == "" {
		return errors.New("this is not a Kubernetes object, since it has no kind or no apiVersion" + inputs.NameOf(fields))
	}
	if !strings.HasSuffix(object.GetKind(), "List") || !object.IsList() {
		f.Objects = append(f.Objects, object)
		return nil
	}
	for i, item := range fields["items"].([]any) {
		if err := f.take(d, place, item, slices.Concat(path, []string{"items", strconv.Itoa(i)})); err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return nil
}
