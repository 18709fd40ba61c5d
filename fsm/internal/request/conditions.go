package request

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// unmetCondition repeats KubeBlocks's own checks, for a request that has failed in words that berth does not know.
// The plan is empty if the request would pass them now.
func (w work) unmetCondition(v *view.View, p model.Plan) model.Plan {
	request := w.request
	for _, key := range backupsNamedBy(request) {
		backup := store.Get[*store.Backup](v.Snap, key.Namespace, key.Name)
		if backup == nil && kubeblocks.Sees[*store.Backup](v.Snap) {
			return w.failedAs(p, wording.FailedAs{How: wording.BackupAbsent, Name: key.String()})
		}
		if backup != nil && !kubeblocks.Usable(backup) {
			return w.failedAs(p, wording.FailedAs{How: wording.BackupUnfinished, Name: key.Name, Other: cmp.Or(backup.Phase, "New")}).
				Run(kubectl.Describe(backup))
		}
	}
	cluster := store.Get[*store.Cluster](v.Snap, request.Namespace, request.Cluster)
	switch {
	case cluster == nil && request.Type != "Restore" && kubeblocks.Sees[*store.Cluster](v.Snap):
		return w.failedAs(p, wording.FailedAs{How: wording.ClusterAbsent, Name: request.Cluster})
	case cluster == nil:
		return model.Plan{}
	case len(request.Handovers) > 0:
		return w.unfitHandover(v, p)
	}
	return w.unfitClaim(v, p)
}

func backupsNamedBy(request *store.Request) (keys []store.Key) {
	if request.Backup != nil {
		keys = append(keys, *request.Backup)
	}
	for _, change := range request.Changes {
		if change.Backup != nil {
			keys = append(keys, *change.Backup)
		}
	}
	for _, item := range request.Rebuilds {
		if item.Backup != "" {
			keys = append(keys, store.Key{Kind: store.KindBackup, Namespace: request.Namespace, Name: item.Backup})
		}
	}
	return keys
}

func (w work) unfitHandover(v *view.View, p model.Plan) model.Plan {
	podNamed := func(name string) *store.Pod { return store.Get[*store.Pod](v.Snap, w.request.Namespace, name) }
	for _, handover := range w.request.Handovers {
		// Before 1.0 the one name is the candidate's, and "*" means any.
		for _, name := range []string{handover.From, handover.To} {
			if name != "" && name != "*" && podNamed(name) == nil {
				return w.failedAs(p, wording.FailedAs{How: wording.PodAbsent, Name: name})
			}
		}
		if from := podNamed(handover.From); from != nil && kubeblocks.Role(from) == "" {
			return w.failedAs(p, wording.FailedAs{How: wording.NoRoleToHandOver, Name: from.Name}).Run(kubectl.Describe(from))
		}
	}
	return model.Plan{}
}

func (w work) unfitClaim(v *view.View, p model.Plan) model.Plan {
	for _, change := range w.request.Changes {
		for _, volume := range slices.Sorted(maps.Keys(change.Sizes)) {
			for _, pod := range w.pods {
				claim := store.Get[*store.Claim](v.Snap, pod.Namespace, volume+"-"+pod.Name)
				if claim == nil || kubeblocks.PartOf(pod.Labels) != change.Part {
					continue
				}
				if change.Sizes[volume] < claim.Capacity {
					return w.failedAs(p, wording.FailedAs{How: wording.AsksToShrink, Name: claim.Name})
				}
				if class := store.Get[*store.StorageClass](v.Snap, "", claim.Class); class != nil && !class.Expandable {
					return w.failedAs(p, wording.FailedAs{How: wording.ClassCannotExpand, Name: class.Name}).Run(kubectl.Describe(class))
				}
			}
		}
	}
	return model.Plan{}
}
