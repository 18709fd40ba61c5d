package actions

import (
	"context"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/internal/protocol"
	"github.com/berth/berth/store"
)

const maxReadsAtOnce = 8

func (s *apiServer) Read(ctx context.Context, reads []fsm.Read) ([]protocol.Answer, error) {
	answers := make([]protocol.Answer, len(reads))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxReadsAtOnce)
	for i, read := range reads {
		group.Go(func() (err error) {
			answers[i], err = s.read(ctx, read)
			return err
		})
	}
	return answers, group.Wait()
}

func (s *apiServer) read(ctx context.Context, read fsm.Read) (protocol.Answer, error) {
	if read.Key.Name != "" {
		fact, version, err := s.live.Get(ctx, read.Key)
		if fact == nil {
			return protocol.Answer{}, err
		}
		return protocol.Answer{Facts: []store.Fact{fact}, Version: version}, err
	}
	options := metav1.ListOptions{LabelSelector: read.Labels}
	if read.Node != "" {
		options.FieldSelector = fields.OneTermEqualSelector("spec.nodeName", read.Node).String()
	}
	facts, err := s.live.List(ctx, read.Key.Kind, read.Key.Namespace, options)
	return protocol.Answer{Facts: facts}, err
}
