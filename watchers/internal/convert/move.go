package convert

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
)

// annotationArgoTracking is one of the two marks of Argo CD. By default, releases before 3.0 set only the label
// app.kubernetes.io/instance, which Helm charts set too, so that one shows nothing.
const annotationArgoTracking = "argocd.argoproj.io/tracking-id"

func movingOf(cluster *metav1.ObjectMeta) store.Moving {
	move, readable := store.ParseMove(cluster.Annotations[store.AnnotationMove])
	if move != nil && move.Cluster != "" && cluster.UID != "" && move.Cluster != cluster.UID {
		move = nil
	}
	return store.Moving{
		Move: move, MoveUnreadable: !readable, SyncedBy: syncedBy(cluster),
		AllowSingleCopy: cluster.Annotations[store.AnnotationAllowSingleCopy] == "true",
	}
}

func syncedBy(object *metav1.ObjectMeta) string {
	switch {
	case object.Annotations[annotationArgoTracking] != "", object.Labels["argocd.argoproj.io/instance"] != "":
		return "Argo CD"
	case object.Labels["kustomize.toolkit.fluxcd.io/name"] != "", object.Labels["helm.toolkit.fluxcd.io/name"] != "":
		return "Flux"
	}
	return ""
}
