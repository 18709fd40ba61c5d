package dump

import (
	"bufio"
	"encoding/json"
	"io"
	"time"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/berth/berth/store"
)

const (
	headerVersion = "berth/v1"
	headerKind    = "Dump"
)

// header is the first item of a dump that berth writes. It says what no object can: when the dump was taken, and whether
// a kind has no objects or was not read.
type header struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Listed          []store.Kind      `json:"listed,omitempty"`
	Forbidden       []store.Kind      `json:"forbidden,omitempty"`
}

// Contents is what Write writes.
type Contents struct {
	Taken time.Time
	// Objects holds each as JSON.
	Objects [][]byte
	// Forbidden holds the kinds that could not be listed in all namespaces.
	Forbidden map[store.Kind]error
}

// layout is the text of a List around its items. As in kubectl's the kind comes last, so a file that is cut off lacks it.
type layout struct {
	opening, between, closing string
	item                      func(out io.Writer, object []byte) error
}

var (
	yamlLayout = layout{opening: "apiVersion: v1\nitems:\n", closing: "kind: List\n", item: writeYAMLItem}
	jsonLayout = layout{opening: `{"apiVersion":"v1","items":[` + "\n", between: ",\n", closing: "\n" + `],"kind":"List"}` + "\n",
		item: func(out io.Writer, object []byte) error {
			_, err := out.Write(object)
			return err
		},
	}
)

// Write writes a List as YAML, or as JSON with one object to a line.
func Write(out io.Writer, contents Contents, asJSON bool) error {
	h := header{
		TypeMeta: metav1.TypeMeta{APIVersion: headerVersion, Kind: headerKind},
		Metadata: metav1.ObjectMeta{Name: "berth", CreationTimestamp: metav1.NewTime(contents.Taken)},
	}
	for _, spec := range store.Kinds() {
		if contents.Forbidden[spec.Kind] != nil {
			h.Forbidden = append(h.Forbidden, spec.Kind)
		} else if !spec.Optional {
			h.Listed = append(h.Listed, spec.Kind)
		}
	}
	first, err := json.Marshal(h)
	utilruntime.Must(err)
	layout := yamlLayout
	if asJSON {
		layout = jsonLayout
	}
	// A bufio.Writer keeps its first error for Flush.
	buffered, before := bufio.NewWriter(out), layout.opening
	for _, object := range append([][]byte{first}, contents.Objects...) {
		_, _ = buffered.WriteString(before)
		if err := layout.item(buffered, object); err != nil {
			return err
		}
		before = layout.between
	}
	_, _ = buffered.WriteString(layout.closing)
	return buffered.Flush()
}

func writeYAMLItem(out io.Writer, object []byte) error {
	var fields map[string]any
	if err := kjson.Unmarshal(object, &fields); err != nil {
		return err
	}
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode([]any{fields}); err != nil {
		return err
	}
	return encoder.Close()
}
