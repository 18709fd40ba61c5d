package convert

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
)

// KubeBlocks copies a Cluster's annotations into its Backups, and from there into each Cluster that is restored.
func TestARestoredClusterDoesNotInheritItsSourcesMove(t *testing.T) {
	record := &store.Move{Cluster: "source", Component: "a-db", Pod: "a-db-1", Way: store.Replace}
	annotations := map[string]string{store.AnnotationMove: record.Annotation()}

	assert.Equal(t, store.Moving{Move: record}, movingOf(&metav1.ObjectMeta{UID: "source", Annotations: annotations}))
	assert.Equal(t, store.Moving{}, movingOf(&metav1.ObjectMeta{UID: "restored", Annotations: annotations}))
}
