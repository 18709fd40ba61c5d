package convert

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/facttest"
)

// convertAnnotated checks that no annotation, however broken, costs an object its fact.
func convertAnnotated(t *testing.T, object *unstructured.Unstructured, key, value string) store.Fact {
	object = object.DeepCopy()
	object.SetAnnotations(map[string]string{key: value})
	fact, err := newTestConverter().Convert(object)
	require.NoError(t, err)
	facttest.RequireReplayable(t, fact)
	requireSameWhenReduced(t, object, fact)
	return fact
}

func FuzzRestoreAnnotation(f *testing.F) {
	f.Add(restoreAnnotation)
	f.Add(`{"sql": null}`)
	object := parse(f, manifest("apps", "v1", store.KindCluster, "", ""))
	f.Fuzz(func(t *testing.T, text string) {
		cluster := convertAnnotated(t, object, annotationRestore, text).(*store.Cluster)
		if cluster.RestoreUnreadable {
			require.Empty(t, cluster.Restoring)
		}
		for _, backup := range cluster.Restoring {
			require.NotEmpty(t, backup.Namespace)
		}
	})
}

func FuzzSnapshot(f *testing.F) {
	f.Add(`{"metadata": {"name": "old"}, "spec": ` + v1Spec + `}`)
	f.Add(`{"metadata": {"name": "old", "namespace": "prod"}, "spec": ` + v1alpha1Spec + `}`)
	object := parse(f, manifest("dataprotection", "v1alpha1", store.KindBackup, "", ""))
	f.Fuzz(func(t *testing.T, text string) {
		backup := convertAnnotated(t, object, annotationSnapshot, text).(*store.Backup)
		require.Equal(t, backup.HasSnapshot, backup.Source.Name != "")
		if !backup.HasSnapshot {
			require.Empty(t, backup.Policies)
		}
	})
}

func FuzzProgress(f *testing.F) {
	for _, test := range progressCases {
		f.Add(test.inPlace, test.status, test.message)
	}
	f.Fuzz(func(t *testing.T, inPlace bool, status, message string) {
		rebuild := store.RebuildItem{InPlace: inPlace}
		progress{Status: status, Message: message}.applyTo(&rebuild)
		require.Equal(t, rebuild.InPlace && !inPlace, rebuild.Unpinned)
		if rebuild.NewPod != "" {
			require.False(t, rebuild.InPlace)
			require.Contains(t, message, "pod: "+rebuild.NewPod+",")
		}
		if rebuild.Stage == store.StageHandedOver {
			require.Regexp(t, "^Waiting for (the rebuilding instance|postReady)", message)
		}
	})
}
