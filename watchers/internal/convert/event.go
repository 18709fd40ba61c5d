package convert

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/message"
)

// ownComponent is the source of berth's own Events.
const ownComponent = "berth"

// stallReasons are the warnings about built-in kinds that can explain a stall. On KubeBlocks's kinds any warning can.
// FailedScheduling is not among them: berth works that out for itself.
var stallReasons = map[store.Kind][]string{
	store.KindPod: {
		"Failed", "BackOff", "InspectFailed", "ErrImageNeverPull", "FailedCreatePodSandBox", "FailedCreatePodContainer", "NetworkNotReady",
		"FailedMount", "FailedAttachVolume", "FailedMapVolume", "VolumeResizeFailed", "FileSystemResizeFailed",
		"FailedPostStartHook", "Unhealthy", "FailedKillPod", "Evicted",
	},
	store.KindJob: {"FailedCreate"},
	store.KindClaim: {
		"ProvisioningFailed", "FailedBinding", "ClaimLost", "ClaimMisbound", "VolumePopulateFailed",
		"VolumeResizeFailed", "FileSystemResizeFailed", "ExternalExpanding",
	},
}

// event returns nil for an Event that can explain no stall.
func (c *Converter) event(event *corev1.Event) store.Fact {
	if !explainsStall(event) {
		return nil
	}
	about := &event.InvolvedObject
	fact := &store.Event{
		Meta:    metaOf(&event.ObjectMeta),
		Object:  store.Ref{Key: store.Key{Kind: store.Kind(c.shareName(about.Kind)), Name: about.Name}, UID: about.UID},
		Reason:  c.shareName(event.Reason),
		Message: message.Keep(event.Message),
	}
	fact.Namespace = c.shareName(fact.Namespace)
	if fact.Object.Kind.Spec().Namespaced {
		fact.Object.Namespace = c.shareName(cmp.Or(about.Namespace, event.Namespace))
	}
	fact.First = cmp.Or(secondsOf(event.FirstTimestamp), secondsOf(metav1.Time(event.EventTime)), fact.Created)
	fact.Last = max(fact.First, secondsOf(event.LastTimestamp))
	if event.Series != nil {
		fact.Last = max(fact.Last, secondsOf(metav1.Time(event.Series.LastObservedTime)))
	}
	return fact
}

func explainsStall(event *corev1.Event) bool {
	about := event.InvolvedObject.GroupVersionKind()
	spec := store.Kind(about.Kind).Spec()
	switch {
	case event.Source.Component == ownComponent || event.ReportingController == ownComponent:
		return false
	case event.InvolvedObject.APIVersion != "" && !slices.Contains(spec.Groups, about.Group):
		return false
	case event.Type != corev1.EventTypeWarning:
		// Only a dump can hold this one, since berth asks the server for warnings alone.
		return spec.Kind == store.KindClaim && event.Reason == "ExternalProvisioning"
	case spec.Custom:
		return message.Code(event.Reason) != ""
	}
	return slices.Contains(stallReasons[spec.Kind], event.Reason)
}
