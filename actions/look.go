package actions

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/store"
)

const maxReadsAtOnce = 8

// sighting is an object as it was just read. A write is conditional on both of its UID and its version.
type sighting struct {
	fact    store.Fact
	version string
}

func (s sighting) uid() types.UID { return s.fact.Metadata().UID }

func (s sighting) preconditions() *metav1.Preconditions {
	return &metav1.Preconditions{UID: new(s.uid()), ResourceVersion: &s.version}
}

// look reads all that an action's proof rests on, and returns it only if the proof still holds.
func (x *Executor) look(ctx context.Context, action *fsm.Action) (map[store.Key]sighting, error) {
	reads := action.Reads()
	found, versions := make([][]store.Fact, len(reads)), make([]string, len(reads))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxReadsAtOnce)
	for i, read := range reads {
		group.Go(func() (err error) {
			found[i], versions[i], err = x.read(ctx, read)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if err := action.Verify(slices.Concat(found...)); err != nil {
		return nil, staleError{err}
	}
	seen := map[store.Key]sighting{}
	for i, read := range reads {
		if read.Key.Name != "" && len(found[i]) > 0 {
			seen[read.Key] = sighting{found[i][0], versions[i]}
		}
	}
	if seen[action.Object.Key].fact == nil {
		return nil, stalef("%s is gone", action.Object.Key)
	}
	return seen, nil
}

func (x *Executor) read(ctx context.Context, read fsm.Read) (facts []store.Fact, version string, err error) {
	if read.Key.Name != "" {
		fact, version, err := x.live.Get(ctx, read.Key)
		if fact == nil {
			return nil, "", err
		}
		return []store.Fact{fact}, version, err
	}
	options := metav1.ListOptions{LabelSelector: read.Labels}
	if read.Node != "" {
		options.FieldSelector = fields.OneTermEqualSelector("spec.nodeName", read.Node).String()
	}
	facts, err = x.live.List(ctx, read.Key.Kind, read.Key.Namespace, options)
	return facts, "", err
}
