package diagnose

import (
	"cmp"
	"slices"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// clusterFinalizer is KubeBlocks's own, which it removes when it has deleted all that a Cluster owns.
const clusterFinalizer = "cluster.kubeblocks.io/finalizer"

const doNotTerminate = "DoNotTerminate"

// holdOnDeletion follows KubeBlocks's own order: the policy, the definition, each Component, and last the Backups.
func holdOnDeletion(v *view.View, cluster *store.Cluster) Stall {
	if len(cluster.Finalizers) > 0 && !slices.Contains(cluster.Finalizers, clusterFinalizer) {
		return after(v, cluster.DeletedAt, model.StallAfter, func(*view.View) model.Plan { return explainFinalizers(cluster) })
	}
	if cluster.Termination == doNotTerminate {
		return after(v, cluster.DeletedAt, model.LongPatience, func(*view.View) model.Plan { return explainProtected(cluster) })
	}
	components := store.OfCluster[*store.Component](v.Snap, cluster.Namespace, cluster.Name)
	if o := kubeblocks.ObjectionToDefinition(v.Snap, cluster); o != nil && slices.ContainsFunc(components, notDeleting) {
		return after(v, cluster.DeletedAt, FailingFor, func(*view.View) model.Plan { return explainNeededToDelete(o, cluster) })
	}
	for _, component := range lists.Filter(components, func(c *store.Component) bool { return c.Deleting }) {
		if found := heldOf(v, cluster, component).deletion(v); found.Found() {
			return stall(cluster.DeletedAt, func(v *view.View) model.Plan {
				return found.Explain(v).Also(wording.ComponentsLeft{Cluster: cluster, Components: components})
			})
		}
	}
	backups := lists.Filter(store.BackupsOf(v.Snap, cluster.Namespace, cluster.Name), func(b *store.Backup) bool { return b.Deleting })
	if len(components) > 0 || len(backups) == 0 {
		return Stall{}
	}
	return after(v, cluster.DeletedAt, SilentFor, func(v *view.View) model.Plan {
		backup := backups[0]
		return model.Blocking(model.DeletionBlocked, wording.DeletionAwaitsBackup{Cluster: cluster, Backup: backup}).
			Explain(model.NotScheduling, Reported(v, backup)).Also(RepoTrouble(v, backup)).Also(wording.KeepFinalizers).
			Run(kubectl.Describe(backup))
	})
}

func notDeleting(component *store.Component) bool { return !component.Deleting }

func explainFinalizers(cluster *store.Cluster) model.Plan {
	return model.Blocking(model.DeletionBlocked, wording.DeletionAwaitsFinalizer{Cluster: cluster}).
		Explain(model.NeedsPerson, wording.FindFinalizerOwner).Run(kubectl.Describe(cluster))
}

// explainProtected keeps the patch out of its commands, which people paste unread.
func explainProtected(cluster *store.Cluster) model.Plan {
	return model.Blocking(model.DeletionBlocked, wording.DeletionProtected{Cluster: cluster}).
		Explain(model.NeedsPerson, wording.ProtectedDataStays).
		Run(model.Command{"kubectl", "get", "backups.dataprotection.kubeblocks.io", "--namespace=" + cluster.Namespace,
			"--selector=" + store.LabelCluster + "=" + cluster.Name})
}

func explainNeededToDelete(o *kubeblocks.Objection, about store.Fact) model.Plan {
	return model.Blocking(model.DeletionBlocked, wording.DeletionNeedsDefinition{About: about, Why: o.Cause}).
		Explain(model.NeedsPerson, o.Advice).Also(wording.DeletionGoesAhead).Also(wording.KeepFinalizers).Run(o.Next)
}

// deletion covers a Component that goes with its Cluster, or alone.
func (h held) deletion(v *view.View) Stall {
	c := h.component
	since := cmp.Or(c.DeletedAt, h.cluster.DeletedAt)
	if o := kubeblocks.ObjectionToComponent(v.Snap, c); o != nil && o.Reason == model.DefinitionMissing {
		return after(v, since, FailingFor, func(*view.View) model.Plan { return explainNeededToDelete(o, c) })
	}
	if action, defined := h.action(v, store.PreTerminate); defined && !c.MayTerminate && h.workload != nil && !h.workload.Deleting {
		patience := model.StallAfter
		if len(h.pods) == 0 {
			patience = FailingFor
		}
		return after(v, since, patience, func(v *view.View) model.Plan { return h.explainPreTerminate(v, action) })
	}
	if pod := lists.Find(h.pods, func(pod *store.Pod) bool { return pod.Deleting && StallOf(v, pod).Found() }); pod != nil {
		return stall(since, func(v *view.View) model.Plan {
			cause := CauseOf(v, pod)
			return cause.Because(model.DeletionBlocked, wording.DeletionAwaitsPod{Component: c, Why: cause.Cause})
		})
	}
	return h.heldClaim(v, since)
}

func (h held) explainPreTerminate(v *view.View, action store.LifecycleAction) model.Plan {
	c, skip := h.component, store.AnnotationSkipPreTerminate+"=true"
	p := h.failing(v, action, nil, wording.PreTerminateFailing{Component: c})
	if !h.cluster.Deleting {
		return p.Also(wording.KeepPreTerminate)
	}
	p = p.Also(wording.SkipPreTerminate)
	if len(h.pods) > 0 {
		return p
	}
	p = p.Because(model.ActionFailed, wording.PreTerminateFailing{Component: c, NoPod: true}).Also(wording.StoppedCannotStart)
	if sharding := c.Labels.Get(store.LabelSharding); sharding != "" {
		return p.Run(model.Command{"kubectl", "annotate", "components.apps.kubeblocks.io", "--namespace=" + c.Namespace,
			"--selector=" + store.LabelCluster + "=" + h.cluster.Name + "," + store.LabelSharding + "=" + sharding, "--overwrite", skip})
	}
	return p.Run(kubectl.Annotate(c, skip))
}

// heldClaim finds a claim that does not go, mostly because a pod that is no replica mounts it.
func (h held) heldClaim(v *view.View, since store.Seconds) Stall {
	for _, claim := range store.OfCluster[*store.Claim](v.Snap, h.cluster.Namespace, h.cluster.Name) {
		if !claim.Deleting || claim.Labels.Get(store.LabelComponent) != h.component.Labels.Get(store.LabelComponent) {
			continue
		}
		for pod := range v.Snap.PodsMounting(claim.Namespace, claim.Name) {
			if kubeblocks.IsDatabasePod(pod) || pod.Deleting {
				continue
			}
			return after(v, since, model.StallAfter, func(*view.View) model.Plan {
				return model.Blocking(model.DeletionBlocked, wording.DeletionAwaitsClaim{Component: h.component, Claim: claim, MountedBy: pod}).
					Explain(model.NeedsPerson, wording.ClaimGoesWithPod).Also(wording.KeepFinalizers).Run(kubectl.Describe(pod))
			})
		}
		if len(h.pods) == 0 {
			return after(v, since, SilentFor, func(*view.View) model.Plan {
				return model.Blocking(model.DeletionBlocked, wording.DeletionAwaitsClaim{Component: h.component, Claim: claim}).
					Explain(model.NeedsPerson, wording.SnapshotHoldsClaim).Also(wording.KeepFinalizers).Run(kubectl.Describe(claim))
			})
		}
	}
	return Stall{}
}
