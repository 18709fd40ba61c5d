package protocol

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const maxReadsAtOnce = 8

// Getter reads from the API server, past any cache.
type Getter interface {
	Get(ctx context.Context, key store.Key) (fact store.Fact, resourceVersion string, err error)
	List(ctx context.Context, kind store.Kind, namespace string, options metav1.ListOptions) ([]store.Fact, error)
}

// NodeLister is a Getter that can list the pods of a node without having etcd read every pod.
type NodeLister interface {
	CachedPodsOn(ctx context.Context, node string) ([]store.Fact, error)
	// PodsOn may take a moment. Its answer holds at least the last change to each of the given pods.
	PodsOn(ctx context.Context, node string, changed ...store.Key) ([]store.Fact, error)
}

// ReadLive makes several reads at once. A list of a node's pods comes first, so that the others do not age while it waits.
// bound are pods that the caller has bound to that node.
func ReadLive(ctx context.Context, live Getter, reads []model.Read, bound ...store.Key) ([]ReadResult, error) {
	lister, listsNodes := live.(NodeLister)
	pods := map[string][]store.Fact{}
	for _, read := range reads {
		if read.Node != "" && listsNodes {
			var err error
			if pods[read.Node], err = lister.PodsOn(ctx, read.Node, append(namedPods(reads), bound...)...); err != nil {
				return nil, err
			}
		}
	}
	return readEach(ctx, reads, func(ctx context.Context, read model.Read) (ReadResult, error) {
		if facts, listed := pods[read.Node]; listed {
			return ReadResult{Facts: facts}, nil
		}
		return readOne(ctx, live, read)
	})
}

// ReadAhead is ReadLive for a check that another follows before the write. It takes a node's pods from the cache as it is.
func ReadAhead(ctx context.Context, live Getter, reads []model.Read) ([]ReadResult, error) {
	return readEach(ctx, reads, func(ctx context.Context, read model.Read) (ReadResult, error) {
		if lister, listsNodes := live.(NodeLister); listsNodes && read.Node != "" {
			facts, err := lister.CachedPodsOn(ctx, read.Node)
			return ReadResult{Facts: facts}, err
		}
		return readOne(ctx, live, read)
	})
}

func namedPods(reads []model.Read) (keys []store.Key) {
	for _, read := range reads {
		if read.Key.Kind == store.KindPod && read.Key.Name != "" {
			keys = append(keys, read.Key)
		}
	}
	return keys
}

func readEach(ctx context.Context, reads []model.Read, readOne func(context.Context, model.Read) (ReadResult, error),
) ([]ReadResult, error) {
	answers := make([]ReadResult, len(reads))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxReadsAtOnce)
	for i, read := range reads {
		group.Go(func() (err error) {
			answers[i], err = readOne(ctx, read)
			return err
		})
	}
	return answers, group.Wait()
}

func readOne(ctx context.Context, live Getter, read model.Read) (ReadResult, error) {
	if read.Key.Name != "" && read.Key.Kind.Spec().Fetched {
		fact, version, err := live.Get(ctx, read.Key)
		if fact == nil {
			return ReadResult{}, err
		}
		return ReadResult{Facts: []store.Fact{fact}, Version: version}, err
	}
	options := metav1.ListOptions{LabelSelector: read.Labels}
	switch {
	case read.Key.Name != "": // berth may list this kind, and not get it
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, read.Key.Name).String()
	case read.Node != "":
		options.FieldSelector = fields.OneTermEqualSelector("spec.nodeName", read.Node).String()
	}
	facts, err := live.List(ctx, read.Key.Kind, read.Key.Namespace, options)
	return ReadResult{Facts: facts}, err
}

// seenGone finds an object that one read returned, and that another shows to be absent. Either may be the later.
func seenGone(reads []model.Read, answers []ReadResult) (store.Key, bool) {
	for i, read := range reads {
		for _, answer := range answers {
			for _, f := range answer.Facts {
				key := store.KeyOf(f)
				same := func(other store.Fact) bool { return store.KeyOf(other) == key }
				if wouldReturn(read, key) && !slices.ContainsFunc(answers[i].Facts, same) {
					return key, true
				}
			}
		}
	}
	return store.Key{}, false
}

func wouldReturn(read model.Read, key store.Key) bool {
	return read.Key == key || read == model.Read{Key: store.Key{Kind: key.Kind, Namespace: key.Namespace}}
}
