package convert

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
)

func TestTheSizesThatWereLastApplied(t *testing.T) {
	const manifest = `{"spec":{"componentSpecs":[{"name":"db","replicas":2,"env":[{"value":"hunter2"}]},{"name":"proxy"}]}}`
	parts := []store.Part{
		{Name: "db", Replicas: 2, Spec: &store.PartSpec{Runtime: store.Runtime{Offline: []string{"a-db-0"}}}}, {Name: "proxy"},
	}
	applied := func(key, value string) store.Applied {
		return appliedOf(&metav1.ObjectMeta{Annotations: map[string]string{key: value}}, parts)
	}
	assert.Equal(t, store.Applied{"db": {Replicas: 2}}, applied(corev1.LastAppliedConfigAnnotation, manifest))
	assert.Nil(t, applied(corev1.LastAppliedConfigAnnotation, manifest[:40]))
	assert.Equal(t, store.Applied{"db": parts[0].Size()}, applied(store.AnnotationOfflineInManifest, "true"))

	dumped := appliedSizes{}.apply(manifest).(string)
	assert.NotContains(t, dumped, "hunter2")
	assert.Equal(t, store.Applied{"db": {Replicas: 2}}, applied(corev1.LastAppliedConfigAnnotation, dumped))
	assert.Nil(t, appliedSizes{}.apply(`{"kind":"Pod","spec":{"containers":[{"env":[{"value":"hunter2"}]}]}}`))
}
