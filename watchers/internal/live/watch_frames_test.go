package live

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"

	"github.com/berth/berth/store"
)

// This fails if an object comes to share bytes with its frame or with a skim buffer, both of which the next one overwrites.
func TestLaterFramesChangeNoObjectOfAWatch(t *testing.T) {
	pods := realisticPods(50)
	w, err := New(newPodServer(t, true, pods...).config, Options{})
	require.NoError(t, err)
	resource, _ := w.Resource(store.KindPod)
	stream, err := w.clients.at(resource, "").watch(t.Context(), metav1.ListOptions{SendInitialEvents: new(true)})
	require.NoError(t, err)
	defer stream.Stop()

	var received []runtime.Object
	for range pods {
		received = append(received, (<-stream.ResultChan()).Object)
	}
	for i := range pods {
		assert.Equal(t, factOf(t, &pods[i]), factOf(t, received[i]))
	}
}

func FuzzAFrameIsReadAsTheLibraryReadsIt(f *testing.F) {
	const lengthPrefix = 4
	usual := frame(f, "ADDED", "Pod", &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "db-0"}})[lengthPrefix:]
	for end := range len(usual) + 1 {
		f.Add(usual[:end])
	}
	f.Add(slices.Concat(usual, frame(f, "DELETED", "Node", &corev1.Node{})[lengthPrefix:]))
	f.Add([]byte("\x0a\x01A\x12\x06\x0a\x01x\x0a\x01y")) // The object's bytes are given twice, and the last count.
	library := protobuf.NewRawSerializer(scheme, scheme)

	f.Fuzz(func(t *testing.T, wire []byte) {
		var want, got metav1.WatchEvent
		_, _, wantErr := library.Decode(wire, nil, &want)
		_, _, err := frameDecoder{library}.Decode(wire, nil, &got)
		require.Equal(t, wantErr, err)
		require.Equal(t, want, got)
	})
}
