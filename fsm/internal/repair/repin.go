package repair

import (
	"fmt"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Repin lists the repair by which pins are written and released.
var Repin = []model.Repair{model.Repin}

func pinWrite(verb model.Verb, workload *store.Workload, pod, hostname string) *model.Write {
	w := model.NewWrite(verb, workload).InSlot(pod)
	w.Pod, w.Node = pod, hostname
	return w
}

// Pin sends the next pod of a name to a node.
func Pin(workload *store.Workload, pod string, node *store.Node) *model.Write {
	return pinWrite(model.WritePin, workload, pod, node.Hostname())
}

// ReleasePin removes a pod's entry from an InstanceSet's pins.
func ReleasePin(workload *store.Workload, pod string) *model.Write {
	return pinWrite(model.ReleasePin, workload, pod, "")
}

// WhileNoRebuild has a write check live that no rebuild of a workload is unfinished.
func WhileNoRebuild(w *model.Write, workload *store.Workload) *model.Write {
	return w.Rechecking(func(live *store.Snapshot) error {
		for request := range store.All[*store.Request](live) {
			if kubeblocks.Rebuilds(request, workload) {
				return fmt.Errorf("OpsRequest %s is unfinished", request.Name)
			}
		}
		return nil
	}, model.Read{Key: store.Key{Kind: store.KindRequest, Namespace: workload.Namespace}})
}

// WritePin ties a rebuild's replacement to its target. It races the pod's start. Meanwhile its claims bind and the
// scheduler binds it, and neither makes the pin less right, so the live check looks past just those changes.
func WritePin(v *view.View, r kubeblocks.Rebuild) *model.Write {
	pod, claims, target := r.Replacement, v.ClaimsOf(r.Replacement), r.Target.Name
	reads := []model.Read{{Key: store.KeyOf(pod)}}
	for _, claim := range claims {
		reads = append(reads, model.Read{Key: store.KeyOf(claim)})
	}
	w := pinWrite(model.WritePin, r.Workload, pod.Name, r.Target.Hostname()).RestsOn(r.Request, r.Target)
	return w.Rechecking(func(live *store.Snapshot) error {
		if !stillOffTarget(pod, store.Get[*store.Pod](live, pod.Namespace, pod.Name), target) {
			return fmt.Errorf("%s has changed", store.KeyOf(pod))
		}
		for _, claim := range claims {
			if !sameVolume(claim, store.Get[*store.Claim](live, claim.Namespace, claim.Name)) {
				return fmt.Errorf("%s has changed", store.KeyOf(claim))
			}
		}
		return nil
	}, reads...)
}

func stillOffTarget(was, is *store.Pod, target string) bool {
	return is != nil && is.UID == was.UID && !is.Deleting && is.Node != target && is.Started == was.Started && is.Labels == was.Labels
}

// sameVolume lets a claim stay Lost, as a rebuilt one is until it binds. The pod cannot start then, so that is the time to act.
func sameVolume(was, is *store.Claim) bool {
	return is != nil && is.UID == was.UID && !is.Deleting && (was.Lost || !is.Lost) &&
		is.Volume == was.Volume && is.SelectedNode == was.SelectedNode
}

// RemoveMisplaced deletes a replacement that has not started, or evicts one that has, for its successor to take the pin.
func RemoveMisplaced(v *view.View, r kubeblocks.Rebuild) *model.Write {
	pod, verb := r.Replacement, model.DeletePod
	if pod.Started && pod.Node != "" {
		verb = model.Evict
	}
	w := model.NewWrite(verb, pod).RestsOn(r.Request, r.Workload, r.Target).RestsOn(model.Facts(v.ClaimsOf(pod))...)
	w.Node = pod.Node
	if node := v.Node(pod.Node); node != nil {
		w.RestsOn(node)
	}
	return w
}

// RefusePin refuses where a pin would not work. Otherwise the plan is empty.
func RefusePin(v *view.View, p model.Plan, r kubeblocks.Rebuild) model.Plan {
	hostname := r.Target.Hostname()
	switch {
	case r.Item.Unpinned || r.Workload == nil || r.Workload.InstanceAPI:
		return p.From(nil).Refuse(model.PinUnsupported, wording.PinsUnsupported)
	case r.Workload.PinsUnreadable:
		return PinsMalformed(r.Workload)
	case hostname == "" || hostname != r.Target.Name && len(v.NodesLabelled(hostname)) > 1:
		return p.Refuse(model.PinUnsupported, wording.NoOwnHostname{Node: r.Target})
	}
	return model.Plan{}
}

// RefuseRepin is RefusePin, and also refuses where the pod could not be made again.
func RefuseRepin(v *view.View, p model.Plan, r kubeblocks.Rebuild) model.Plan {
	switch refusal, pod := RefusePin(v, p, r), r.Replacement; {
	case refusal.Found():
		return refusal
	case r.Workload.Paused || r.Workload.Deleting:
		return p.Refuse(model.UpdateHeld, wording.WorkloadHalted{Workload: r.Workload})
	case pod.Node != "" && !v.NodeReady(pod.Node):
		return p.Refuse(model.NodeUnreachable, wording.StartUnknowable{Pod: pod})
	}
	return model.Plan{}
}

// PinsMalformed explains an InstanceSet whose pins cannot be read.
func PinsMalformed(workload *store.Workload) model.Plan {
	return model.Blocking(model.PinMalformed, wording.PinsMalformed{Workload: workload}).Explain(model.NeedsPerson, wording.CorrectPins).
		Run(kubectl.Annotate(workload, store.AnnotationPins+"-"))
}

// RefuseRestart applies safety rule 9 to stopping a replica that is running, by berth or on its advice.
// If that is safe, the plan is empty.
func RefuseRestart(p model.Plan, replicas kubeblocks.Replicas) model.Plan {
	pod := replicas.Pod
	switch down := replicas.Unavailable(); {
	case len(down) > 0:
		return p.Refuse(model.ReplicaUnavailable, wording.RestartMustWait{Down: down})
	case replicas.IsPrimary():
		return p.Refuse(model.HoldsPrimaryRole, wording.PrimaryNeverMoved{Role: kubeblocks.Role(pod)})
	case replicas.HasTopRole() && kubeblocks.Role(pod) == "":
		return p.Explain(model.Undecided, wording.RoleUnknownYet)
	}
	return model.Plan{}
}

// WhileOthersAvailable has a write check live that every other replica is still available.
func WhileOthersAvailable(v *view.View, w *model.Write, replicas kubeblocks.Replicas) *model.Write {
	now := v.Now
	return w.Rechecking(func(live *store.Snapshot) error {
		if down := replicas.In(view.New(live, now)).Unavailable(); len(down) > 0 {
			return fmt.Errorf("%s no longer available", model.Are(down))
		}
		return nil
	}, replicas.Reads()...)
}
