package actions

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/protocol"
	"github.com/berth/berth/store"
)

// NewMoverName returns a name for this process in the lease of a move, which tells a person where to look for it.
func NewMoverName(command string) string {
	host, _ := os.Hostname() // the name is unique without it
	return fmt.Sprintf("%s on %s (%s)", command, host, strings.ToLower(rand.Text()[:8]))
}

// recordMove writes the record of a move, in one patch with the change to the spec that it tells of.
func (s *apiServer) recordMove(ctx context.Context, a *model.Action, cluster protocol.LiveObject) error {
	if a.Part == nil {
		var record *string
		if a.Move != nil {
			record = new(a.Move.Annotation())
		}
		return s.Annotate(ctx, cluster, protocol.Annotations{store.AnnotationMove: record})
	}
	size := a.Move.Size()
	steps := []patchStep{
		{"replace", "/metadata/annotations/" + strings.ReplaceAll(store.AnnotationMove, "/", "~1"), a.Move.Annotation()},
		{"add", a.Part.Path + "/replicas", size.Replicas},
	}
	switch offline := a.Part.Path + "/offlineInstances"; {
	case len(size.Offline) > 0:
		steps = append(steps, patchStep{"add", offline, size.Offline})
	case len(a.Part.Offline) > 0:
		steps = append(steps, patchStep{Op: "remove", Path: offline})
	}
	return s.patch(ctx, cluster, steps)
}

// setReclaimPolicy is conditional on the UID alone, since volumes are listed and so come with no version.
func (s *apiServer) setReclaimPolicy(ctx context.Context, volume protocol.LiveObject, policy corev1.PersistentVolumeReclaimPolicy) error {
	mark := protocol.Annotations{store.AnnotationRetained: nil}
	if policy == corev1.PersistentVolumeReclaimRetain {
		mark[store.AnnotationRetained] = new("true")
	}
	body := map[string]map[string]any{
		"metadata": {"uid": uidOf(volume), "annotations": mark}, "spec": {"persistentVolumeReclaimPolicy": policy},
	}
	return s.request(ctx, http.MethodPatch, store.KeyOf(volume.Fact), "", string(types.MergePatchType), body)
}

// reserveVolume leaves a Released volume with only the name of its claim, so that Kubernetes binds it to the next of that name.
func (s *apiServer) reserveVolume(ctx context.Context, volume protocol.LiveObject) error {
	steps := []patchStep{
		{"test", "/metadata/uid", uidOf(volume)}, {"test", "/status/phase", corev1.VolumeReleased}, {Op: "remove", Path: "/spec/claimRef/uid"},
	}
	return s.request(ctx, http.MethodPatch, store.KeyOf(volume.Fact), "", string(types.JSONPatchType), steps)
}

// endRequest uses the only way that KubeBlocks has to stop a running rebuild. One that is yet to run ends as soon as it does.
// An aborted request keeps the empty claims that it has made until it is deleted, so KubeBlocks is to do that too.
func (s *apiServer) endRequest(ctx context.Context, request protocol.LiveObject) error {
	return s.patch(ctx, request, []patchStep{{"add", "/spec/timeoutSeconds", 1}, {"add", "/spec/ttlSecondsAfterUnsuccessfulCompletion", 60}})
}
