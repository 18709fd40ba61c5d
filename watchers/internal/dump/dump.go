// Package dump reads a cluster from files.
package dump

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/convert"
)

// Dump is a cluster as read from files.
type Dump struct {
	// Facts is sorted by kind, namespace and name.
	Facts []store.Fact
	// Newest is the latest time at which an object says that something happened; zero if none does.
	Newest time.Time
	// Warnings name what was left out, and why.
	Warnings []string
}

// Read reads files, folders, and stdin for "-".
func Read(converter *convert.Converter, paths []string, stdin io.Reader) (*Dump, error) {
	reader := &dumpReader{converter: converter, objects: map[store.Key]versionedFact{}}
	for _, path := range paths {
		if err := reader.readPath(path, stdin); err != nil {
			return nil, err
		}
	}
	keys := slices.SortedFunc(maps.Keys(reader.objects), func(a, b store.Key) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for _, key := range keys {
		reader.dump.Facts = append(reader.dump.Facts, reader.objects[key].fact)
	}
	return &reader.dump, nil
}

type dumpReader struct {
	converter *convert.Converter
	objects   map[store.Key]versionedFact
	dump      Dump
}

type versionedFact struct {
	fact    store.Fact
	version uint64
}

func (r *dumpReader) warn(place, format string, args ...any) {
	r.dump.Warnings = append(r.dump.Warnings, place+": "+fmt.Sprintf(format, args...))
}

func (r *dumpReader) readPath(path string, stdin io.Reader) error {
	if path == "-" {
		return r.read("standard input", stdin)
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return r.readFile(path)
	}
	found := false
	// The trailing separator makes the walk enter a folder that is named by a symbolic link.
	err = filepath.WalkDir(path+string(filepath.Separator), func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !isDumpFile(entry.Name()) {
			return err
		}
		found = true
		return r.readFile(file)
	})
	if err == nil && !found {
		return fmt.Errorf("%s: the folder holds no .yaml, .yml or .json file", path)
	}
	return err
}

// isDumpFile passes over the binary "._" twins that macOS adds to an archive.
func isDumpFile(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))) && !strings.HasPrefix(name, "._")
}

func (r *dumpReader) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxFileSize {
		return fmt.Errorf("%s: %w", path, errTooLarge)
	}
	return r.read(printable(path), file)
}

// printable quotes a file name that could drive a terminal. The names in a folder are as foreign as its contents.
func printable(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}

func (r *dumpReader) read(name string, input io.Reader) error {
	documents, err := readDocuments(input)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if len(documents) == 0 {
		r.warn(name, "it is empty")
	}
	for _, document := range documents {
		place := fmt.Sprintf("%s: line %d", name, document.line)
		switch document.value.(type) {
		case map[string]any, []any:
		default:
			return fmt.Errorf("%s: this is not a Kubernetes object; save the output of kubectl get with -o yaml or -o json", place)
		}
		if nestedBeyond(document.value, maxNesting) {
			return fmt.Errorf("%s: %w", place, errTooDeep)
		}
		r.take(place, document.value, metav1.TypeMeta{})
	}
	return nil
}

// take reads an object, a list or a bare array. The items of a typed list, as the API serves it, have its type.
func (r *dumpReader) take(place string, value any, implied metav1.TypeMeta) {
	if items, isArray := value.([]any); isArray {
		for i, item := range items {
			r.take(fmt.Sprintf("%s, item %d", place, i+1), item, implied)
		}
		return
	}
	fields, isObject := value.(map[string]any)
	if !isObject {
		r.warn(place, "left out, because it is not an object")
		return
	}
	object := &unstructured.Unstructured{Object: fields}
	kind, version := cmp.Or(object.GetKind(), implied.Kind), cmp.Or(object.GetAPIVersion(), implied.APIVersion)
	items, hasItems := fields["items"].([]any)
	switch {
	case hasItems && kind == "":
		r.warn(place, "the list has no kind, which kubectl writes last: the file may have been cut short")
		r.take(place, items, metav1.TypeMeta{})
	case hasItems && kind == "List":
		r.take(place, items, metav1.TypeMeta{})
	case hasItems && strings.HasSuffix(kind, "List"):
		r.take(place, items, metav1.TypeMeta{Kind: strings.TrimSuffix(kind, "List"), APIVersion: version})
	case kind == "" || version == "":
		r.warn(place, "left out, because it has no kind or no apiVersion")
	default:
		object.SetKind(kind)
		object.SetAPIVersion(version)
		r.noteTimes(fields)
		if err := r.keep(object); err != nil {
			r.warn(place, "left out, because %v", err)
		}
	}
}

func (r *dumpReader) keep(object *unstructured.Unstructured) error {
	kept, known := convert.SpecOf(object.GroupVersionKind().GroupKind())
	if !known {
		return nil
	}
	if _, isObject := object.Object["metadata"].(map[string]any); !isObject {
		return errors.New("it has no metadata")
	}
	// A manifest gets the namespace that the API server would give it.
	if !kept.Namespaced {
		object.SetNamespace("")
	} else if _, _, err := unstructured.NestedString(object.Object, "metadata", "namespace"); err == nil && object.GetNamespace() == "" {
		object.SetNamespace(metav1.NamespaceDefault)
	}
	fact, err := r.converter.Convert(object)
	if fact == nil {
		return err
	}
	version, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64) // a copy without one is the oldest
	if key := store.KeyOf(fact); version >= r.objects[key].version {
		r.objects[key] = versionedFact{fact: fact, version: version}
	}
	return nil
}

// pastTimes are the fields that say when something happened. Others, such as a Backup's expiration or a pod's
// deletionTimestamp, can lie ahead.
var pastTimes = map[string]bool{
	"creationTimestamp": true, "time": true, "startTime": true, "endTime": true, "completionTime": true,
	"startTimestamp": true, "completionTimestamp": true, "startedAt": true, "finishedAt": true, "lastTimestamp": true,
	"lastTransitionTime": true, "lastHeartbeatTime": true, "lastProbeTime": true, "lastUpdateTime": true, "eventTime": true,
}

// usersFields hold whatever a user wrote, under any name.
var usersFields = map[string]bool{"spec": true, "data": true, "stringData": true, "labels": true, "annotations": true}

func (r *dumpReader) noteTimes(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			r.noteTimes(item)
		}
	case map[string]any:
		for key, field := range value {
			if pastTimes[key] {
				r.noteTime(field)
			} else if !usersFields[key] {
				r.noteTimes(field)
			}
		}
	}
}

func (r *dumpReader) noteTime(value any) {
	at, _ := value.(time.Time) // YAML decodes a time that is not quoted
	if text, isText := value.(string); isText {
		at, _ = time.Parse(time.RFC3339, text) // anything else gives the zero time
	}
	if at.After(r.dump.Newest) {
		r.dump.Newest = at.UTC()
	}
}
