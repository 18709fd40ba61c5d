package dump

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/flate"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/berth/berth/internal/inputs"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/convert"
)

const (
	maxFileSize = 256 << 20
	maxNesting  = 200
)

var (
	errTooLarge = fmt.Errorf("it is larger than %d MiB; split it by namespace or kind", maxFileSize>>20)
	errTooDeep  = fmt.Errorf("it is nested deeper than %d levels", maxNesting)
)

// file is what one file holds. A parser calls item for each item of a top-level list, and then document for the rest.
type file struct {
	name      string
	converter *convert.Converter

	objects  []object
	headers  []header
	warnings []string
	newest   time.Time
	// malformedPods counts those that were left out, and malformedPending those of them that are Pending.
	malformedPods, malformedPending int
	// fromServer is whether any object has what only an API server gives it.
	fromServer bool
	// cutShort is set by a sure sign that the file was cut off, and endsMidLine by a sign that it may have been.
	cutShort, endsMidLine bool

	// documents counts those that are not empty, and items those of the present one.
	documents, items int
	// untyped holds the items that wait for the list's kind, which comes after them.
	untyped []untypedItem
	// last is the latest object or item that was read.
	last *unstructured.Unstructured
}

type object struct {
	fact store.Fact
	// version is 0 for a copy without a resourceVersion, which counts as the oldest.
	version uint64
	file    *file
}

// untypedItem is kept as JSON, which takes a fraction of the memory.
type untypedItem struct {
	place string
	text  []byte
}

// source bounds a file, and remembers why reading it failed: the parsers would pass that off as bad syntax.
type source struct {
	from io.Reader
	size int
	err  error
}

func (s *source) Read(into []byte) (int, error) {
	n, err := s.from.Read(into)
	if s.size += n; s.size > maxFileSize {
		err = errTooLarge
	}
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}

func readFile(converter *convert.Converter, name string, input io.Reader) (*file, error) {
	raw := &source{from: input}
	f, err := parse(converter, name, bufio.NewReader(transform.NewReader(raw, unicode.BOMOverride(transform.Nop))))
	if err = cmp.Or(raw.err, err); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if f.documents == 0 {
		f.warn(name, "it is empty")
	}
	return f, nil
}

func parse(converter *convert.Converter, name string, input *bufio.Reader) (*file, error) {
	f := &file{name: name, converter: converter}
	opening, _ := input.Peek(input.Size()) // the source remembers an error
	if opening = bytes.TrimSpace(opening); !bytes.HasPrefix(opening, []byte("{")) && !bytes.HasPrefix(opening, []byte("[")) {
		return f, readYAML(input, f)
	}
	// As for kubectl, what begins with a brace may still be YAML: flow style, or JSON with "---" between. A pipe cannot
	// be read twice, so what has been tried as JSON is kept, compressed.
	var tried bytes.Buffer
	keeper, err := flate.NewWriter(&tried, flate.BestSpeed)
	utilruntime.Must(err)
	if err = readJSON(io.TeeReader(input, keeper), f); err == nil || errors.Is(err, errJSONEnds) {
		return f, err
	}
	utilruntime.Must(keeper.Close())
	f = &file{name: name, converter: converter}
	if readYAML(io.MultiReader(flate.NewReader(&tried), input), f) == nil {
		return f, nil
	}
	return nil, err
}

func (f *file) warn(place, text string) { f.warnings = append(f.warnings, place+": "+text) }

func (f *file) item(line int, value any) error {
	f.items++
	if nestedBeyond(value, maxNesting) {
		return fmt.Errorf("line %d: %w", line, errTooDeep)
	}
	place := fmt.Sprintf("%s: line %d, item %d", f.name, line, f.items)
	if fields, isObject := value.(map[string]any); isObject && (fields["kind"] == nil || fields["apiVersion"] == nil) {
		if text, err := json.Marshal(fields); err == nil {
			f.untyped = append(f.untyped, untypedItem{place, text})
			f.last = &unstructured.Unstructured{Object: fields}
			return nil
		}
	}
	f.take(place, value, metav1.TypeMeta{})
	return nil
}

func (f *file) document(line int, value any) error {
	switch value.(type) {
	case nil:
		return nil
	case map[string]any, []any:
	default:
		return fmt.Errorf("line %d: this is not a Kubernetes object; give the output of berth dump, or of kubectl get -o yaml or -o json", line)
	}
	if nestedBeyond(value, maxNesting) {
		return fmt.Errorf("line %d: %w", line, errTooDeep)
	}
	last := f.last
	for _, item := range f.untyped {
		var fields map[string]any
		utilruntime.Must(kjson.Unmarshal(item.text, &fields))
		f.take(item.place, fields, itemTypeOf(value))
	}
	// An item that had to wait is not therefore the last.
	if last != nil && last.GetKind() != "" {
		f.last = last
	}
	f.documents, f.items, f.untyped = f.documents+1, 0, nil
	f.take(fmt.Sprintf("%s: line %d", f.name, line), value, metav1.TypeMeta{})
	return nil
}

// itemTypeOf returns the type of the items of a typed list, such as a PodList. The API server leaves it off them.
func itemTypeOf(list any) metav1.TypeMeta {
	fields, _ := list.(map[string]any)
	typed := &unstructured.Unstructured{Object: fields}
	if kind, isList := strings.CutSuffix(typed.GetKind(), "List"); isList && kind != "" {
		return metav1.TypeMeta{Kind: kind, APIVersion: typed.GetAPIVersion()}
	}
	return metav1.TypeMeta{}
}

// take reads an object, a list or a bare array.
func (f *file) take(place string, value any, implied metav1.TypeMeta) {
	if items, isArray := value.([]any); isArray {
		for i, item := range items {
			f.take(fmt.Sprintf("%s, item %d", place, i+1), item, implied)
		}
		return
	}
	fields, isObject := value.(map[string]any)
	object := &unstructured.Unstructured{Object: fields}
	if items, hasItems := fields["items"]; hasItems && object.GetName() == "" {
		if !strings.HasSuffix(object.GetKind(), "List") {
			f.cutShort = true
			f.warn(place, "the list has no kind, which is written last: the file may have been cut short")
		}
		listed, _ := items.([]any)
		f.take(place, listed, itemTypeOf(fields))
		return
	}
	f.last = object
	kind, version := cmp.Or(object.GetKind(), implied.Kind), cmp.Or(object.GetAPIVersion(), implied.APIVersion)
	switch {
	case !isObject:
		f.warn(place, "left out, because it is not an object")
	case kind == "" || version == "":
		f.warn(place, "left out, because it has no kind or no apiVersion"+inputs.NameOf(fields))
	case !wellFormedKind.MatchString(kind):
		f.warn(place, "left out, because its kind is not one capitalised word, such as Pod")
	default:
		f.fromServer = f.fromServer || isFromServer(object)
		object.SetKind(kind)
		object.SetAPIVersion(version)
		f.noteTimes(fields)
		if err := f.keep(object); err != nil {
			f.warn(place, "left out, because "+err.Error())
			f.countMalformed(object)
		}
	}
}

var wellFormedKind = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)

func (f *file) countMalformed(object *unstructured.Unstructured) {
	if store.Kind(object.GetKind()) != store.KindPod {
		return
	}
	f.malformedPods++
	if phase, _, _ := unstructured.NestedString(object.Object, "status", "phase"); phase == string(corev1.PodPending) {
		f.malformedPending++
	}
}

func (f *file) keep(read *unstructured.Unstructured) error {
	if read.GetAPIVersion() == headerVersion && read.GetKind() == headerKind {
		return f.keepHeader(read)
	}
	kind, kept := convert.SpecOf(read.GroupVersionKind().GroupKind())
	if !kept {
		return nil
	}
	metadata, isObject := read.Object["metadata"].(map[string]any)
	if !isObject {
		return errors.New("it has no metadata")
	}
	// A manifest gets the namespace that the API server would give it.
	if !kind.Namespaced {
		read.SetNamespace("")
	} else if namespace := metadata["namespace"]; namespace == nil || namespace == "" {
		read.SetNamespace(metav1.NamespaceDefault)
	}
	fact, err := f.converter.Convert(read)
	if fact != nil {
		version, _ := strconv.ParseUint(read.GetResourceVersion(), 10, 64)
		f.objects = append(f.objects, object{fact: fact, version: version, file: f})
	}
	return err
}

func (f *file) keepHeader(read *unstructured.Unstructured) error {
	var h header
	text, err := json.Marshal(read.Object)
	if err != nil || json.Unmarshal(text, &h) != nil {
		return errors.New("its lists of kinds are malformed")
	}
	f.headers = append(f.headers, h)
	return nil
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
