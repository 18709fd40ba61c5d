// Package watchers turns Kubernetes objects into facts: from informers, from live reads and from dumps.
// It alone knows the versions of KubeBlocks's API.
//
// The work is done below it: internal/convert makes the facts, internal/live reads a cluster, internal/dump reads files,
// and internal/message decides what is kept of free text.
package watchers

import (
	"context"
	"io"
	"maps"
	"slices"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/convert"
	"github.com/berth/berth/watchers/internal/dump"
	"github.com/berth/berth/watchers/internal/live"
)

// ErrNoKubeBlocks means that the server answers, but serves none of KubeBlocks's kinds.
var ErrNoKubeBlocks = live.ErrNoKubeBlocks

// Watchers reads one cluster: for good with Run, or once with Get, List and ReadAll. It is safe for concurrent use.
type Watchers = live.Watchers

// Options configures Watchers.
type Options = live.Options

// New returns Watchers for a cluster. It makes no request.
func New(config *rest.Config, options Options) (*Watchers, error) { return live.New(config, options) }

// Rights lists what Run, Get and List need to be allowed, in all namespaces. The optional kinds are not among them:
// Run and ReadAll read those if they may.
func Rights() []authorizationv1.ResourceAttributes { return live.Rights() }

// Converter turns objects into facts. It is safe for concurrent use.
type Converter struct {
	converter *convert.Converter
}

// NewConverter returns a Converter that marks the pods which match a selector as KubeBlocks's controllers.
// A nil or empty selector marks none.
func NewConverter(controllers labels.Selector) *Converter {
	return &Converter{converter: convert.New(controllers)}
}

// Convert returns what berth keeps of a typed built-in object or an unstructured one, and nil for a kind or an Event that
// it does not keep. The fact shares nothing mutable with the object, and an error quotes none of the object's values.
func (c *Converter) Convert(obj runtime.Object) (store.Fact, error) { return c.converter.Convert(obj) }

// Dump is a cluster as read from files.
type Dump = dump.Dump

// ReadDump reads what "berth dump" or "kubectl get -o yaml" or "-o json" wrote, from files, from the .yaml, .yml and .json
// files under folders, and from stdin for "-". Of two copies of an object, the one with the higher resourceVersion is kept.
// A file may hold up to 256 MiB, nested up to 200 levels. No error or warning quotes a value from a file.
func (c *Converter) ReadDump(paths []string, stdin io.Reader) (*Dump, error) {
	return dump.Read(c.converter, paths, stdin)
}

// DumpOptions configures WriteDump.
type DumpOptions struct {
	// Namespace is where to list a kind that may not be listed in all namespaces.
	Namespace string
	// JSON asks for JSON in place of YAML.
	JSON bool
}

// WriteDump writes a List from which ReadDump gives the facts that ReadAllowed gives now. It holds no secret: each object
// has only the fields that berth reads. It returns the kinds that it was not allowed to list in all namespaces, and writes
// nothing if it cannot read the cluster.
func WriteDump(ctx context.Context, from *Watchers, out io.Writer, options DumpOptions) (forbidden []store.Kind, err error) {
	objects, unread, err := live.ReadForDump(ctx, from, options.Namespace)
	if err != nil {
		return nil, err
	}
	contents := dump.Contents{Taken: time.Now(), Objects: objects, Forbidden: unread}
	return slices.Sorted(maps.Keys(unread)), dump.Write(out, contents, options.JSON)
}
