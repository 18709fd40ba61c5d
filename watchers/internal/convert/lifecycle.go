package convert

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/message"
)

const (
	annotationProvisioned   = "kubeblocks.io/post-provision-done"
	annotationPreTerminated = "kubeblocks.io/pre-terminate-done"
	// annotationReplicas is on an InstanceSet, and holds the output of failed actions beside each replica's progress.
	annotationReplicas = "apps.kubeblocks.io/replicas-status"
)

type lifecycleActions struct {
	PostProvision    *action `json:"postProvision"`
	PreTerminate     *action `json:"preTerminate"`
	RoleProbe        *action `json:"roleProbe"`
	AvailableProbe   *action `json:"availableProbe"`
	Switchover       *action `json:"switchover"`
	MemberJoin       *action `json:"memberJoin"`
	MemberLeave      *action `json:"memberLeave"`
	DataDump         *action `json:"dataDump"`
	DataLoad         *action `json:"dataLoad"`
	Reconfigure      *action `json:"reconfigure"`
	AccountProvision *action `json:"accountProvision"`
}

// action leaves out the command and its environment.
type action struct {
	After string `json:"preCondition"`
	actionTarget
	Exec actionTarget `json:"exec"`
}

type actionTarget struct {
	Selector string `json:"targetPodSelector"`
	Key      string `json:"matchingKey"`
}

func (l *lifecycleActions) defined() []store.LifecycleAction {
	all := map[string]*action{
		store.PostProvision: l.PostProvision, store.PreTerminate: l.PreTerminate, store.RoleProbe: l.RoleProbe,
		store.AvailableProbe: l.AvailableProbe, store.Switchover: l.Switchover, store.MemberJoin: l.MemberJoin,
		store.MemberLeave: l.MemberLeave, store.DataDump: l.DataDump, store.DataLoad: l.DataLoad,
		store.Reconfigure: l.Reconfigure, store.AccountProvision: l.AccountProvision,
	}
	var actions []store.LifecycleAction
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if a := all[name]; a != nil {
			target := a.actionTarget
			if target.Selector == "" {
				target = a.Exec
			}
			actions = append(actions, store.LifecycleAction{Name: name, After: a.After, Selector: target.Selector, Role: target.Key})
		}
	}
	return actions
}

func lifecycleOf(object *metav1.ObjectMeta, conditions []condition) store.Lifecycle {
	falseSince := func(kind string) store.Seconds {
		return newest(conditions, func(c condition) bool { return c.Type == kind && c.troubled() }).At
	}
	_, provisioned := object.Annotations[annotationProvisioned]
	_, terminated := object.Annotations[annotationPreTerminated]
	return store.Lifecycle{
		Provisioned:     provisioned,
		MayTerminate:    terminated || strings.EqualFold(object.Annotations[store.AnnotationSkipPreTerminate], "true"),
		AccountsPending: falseSince("SystemAccountProvision"),
		Unavailable:     falseSince("Available"),
	}
}

type replicasStatus struct {
	Replicas []struct {
		Name    string `json:"name"`
		Message string `json:"message,omitempty"`
		Loaded  *bool  `json:"dataLoaded,omitempty"`
		Joined  *bool  `json:"memberJoined,omitempty"`
	} `json:"status"`
}

// newcomersOf takes a malformed annotation for an empty one.
func newcomersOf(object *metav1.ObjectMeta) []store.Joiner {
	var status replicasStatus
	if json.Unmarshal([]byte(object.Annotations[annotationReplicas]), &status) != nil {
		return nil
	}
	var newcomers []store.Joiner
	for _, r := range status.Replicas {
		n := store.Joiner{Name: r.Name, Unjoined: r.Joined != nil && !*r.Joined, Unloaded: r.Loaded != nil && !*r.Loaded}
		if n.LoadFailed = n.Unloaded && r.Message != ""; n.Unjoined || n.Unloaded {
			newcomers = append(newcomers, n)
		}
	}
	return newcomers
}

func reduceReplicasAnnotation(text string) string {
	var status replicasStatus
	if json.Unmarshal([]byte(text), &status) != nil {
		return ""
	}
	for i, r := range status.Replicas {
		if r.Message != "" {
			status.Replicas[i].Message = cmp.Or(message.Keep(r.Message), withheld)
		}
	}
	return encoded(status)
}

// editedAt is when anything but an object's status was last written; or zero, since kubectl hides managedFields.
// Nothing else dates a change of the spec.
func editedAt(object *metav1.ObjectMeta) (last store.Seconds) {
	for _, entry := range object.ManagedFields {
		if entry.Subresource == "" && entry.Time != nil {
			last = max(last, secondsOf(*entry.Time))
		}
	}
	return last
}

func deletionOf(object *metav1.ObjectMeta) store.Seconds {
	if object.DeletionTimestamp == nil {
		return 0
	}
	return secondsOf(*object.DeletionTimestamp)
}

// leftOnOldAPI holds for an object that is served as v1 and marked for the controllers of an earlier version.
func leftOnOldAPI(apiVersion string, object *metav1.ObjectMeta) bool {
	return strings.HasSuffix(apiVersion, "/v1") && strings.HasSuffix(object.Annotations[store.AnnotationAPI], "/v1alpha1")
}
