package protocol

import (
	"context"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/store"
)

const maxReadsAtOnce = 8

// Getter reads from the API server, past any cache.
type Getter interface {
	Get(ctx context.Context, key store.Key) (fact store.Fact, resourceVersion string, err error)
	List(ctx context.Context, kind store.Kind, namespace string, options metav1.ListOptions) ([]store.Fact, error)
}

// ReadLive makes several reads at once.
func ReadLive(ctx context.Context, live Getter, reads []fsm.Read) ([]Answer, error) {
	answers := make([]Answer, len(reads))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxReadsAtOnce)
	for i, read := range reads {
		group.Go(func() (err error) {
			answers[i], err = readOne(ctx, live, read)
			return err
		})
	}
	return answers, group.Wait()
}

func readOne(ctx context.Context, live Getter, read fsm.Read) (Answer, error) {
	if read.Key.Name != "" && read.Key.Kind.Spec().Fetched {
		fact, version, err := live.Get(ctx, read.Key)
		if fact == nil {
			return Answer{}, err
		}
		return Answer{Facts: []store.Fact{fact}, Version: version}, err
	}
	options := metav1.ListOptions{LabelSelector: read.Labels}
	switch {
	case read.Key.Name != "": // berth may list this kind, and not get it
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, read.Key.Name).String()
	case read.Node != "":
		options.FieldSelector = fields.OneTermEqualSelector("spec.nodeName", read.Node).String()
	}
	facts, err := live.List(ctx, read.Key.Kind, read.Key.Namespace, options)
	return Answer{Facts: facts}, err
}
