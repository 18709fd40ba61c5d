package convert

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/store"
)

// appliedCluster is what berth reads of kubectl's copy of a manifest, the rest of which can hold secrets.
type appliedCluster struct {
	Spec struct {
		Components []appliedPart `json:"componentSpecs,omitempty"`
	} `json:"spec"`
}

type appliedPart struct {
	Name     string   `json:"name"`
	Replicas *int32   `json:"replicas,omitempty"`
	Offline  []string `json:"offlineInstances,omitempty"`
}

// lastApplied takes a malformed copy for none.
func lastApplied(text string) (applied appliedCluster) {
	if !strings.Contains(text, `"componentSpecs"`) || json.Unmarshal([]byte(text), &applied) != nil {
		return appliedCluster{}
	}
	return applied
}

func appliedOf(cluster *metav1.ObjectMeta, parts []store.Part) (applied store.Applied) {
	if !slices.ContainsFunc(parts, func(part store.Part) bool { return len(part.Size().Offline) > 0 }) {
		return nil
	}
	sizes := map[string]store.Size{}
	for _, part := range lastApplied(cluster.Annotations[corev1.LastAppliedConfigAnnotation]).Spec.Components {
		sizes[part.Name] = store.Size{Replicas: ptr.Deref(part.Replicas, 1), Offline: part.Offline}
	}
	for _, part := range parts {
		size, known := sizes[part.Name]
		if cluster.Annotations[store.AnnotationOfflineInManifest] == "true" {
			size, known = part.Size(), true
		}
		if known && len(part.Size().Offline) > 0 {
			put((*map[string]store.Size)(&applied), part.Name, size)
		}
	}
	return applied
}

// appliedSizes is the rule that keeps, of kubectl's copy of a manifest, the sizes of a Cluster's components and nothing else.
type appliedSizes struct{}

func (appliedSizes) apply(value any) any {
	text, _ := value.(string)
	if applied := lastApplied(text); len(applied.Spec.Components) > 0 {
		return encoded(applied)
	}
	return nil
}
