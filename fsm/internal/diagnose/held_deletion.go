package diagnose

import (
	"cmp"
	"slices"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// KeepFinalizers is the warning that goes with each deletion that hangs.
const KeepFinalizers = "Do not remove finalizers: that skips the clean-up, and leaves behind what it was to remove."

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
				return found.Explain(v).Also(model.Textf("Cluster %s still has %s.", cluster.Name, componentNames(components)))
			})
		}
	}
	backups := lists.Filter(store.BackupsOf(v.Snap, cluster.Namespace, cluster.Name), func(b *store.Backup) bool { return b.Deleting })
	if len(components) > 0 || len(backups) == 0 {
		return Stall{}
	}
	return after(v, cluster.DeletedAt, SilentFor, func(v *view.View) model.Plan {
		backup := backups[0]
		return model.Blocking(model.DeletionBlocked,
			model.Textf("The deletion of Cluster %s waits for that of Backup %s.", cluster.Name, backup.Name)).
			Explain(model.NotScheduling, model.Textf("%s", Reported(v, backup))).Also(model.Textf("%s", RepoTrouble(v, backup))).
			Also(model.Textf("%s", KeepFinalizers)).
			Run(kubectl.Describe(backup))
	})
}

func notDeleting(component *store.Component) bool { return !component.Deleting }

func componentNames(components []*store.Component) string {
	return model.List(lists.Map(components, func(c *store.Component) string { return c.Name }))
}

func explainFinalizers(cluster *store.Cluster) model.Plan {
	return model.Blocking(model.DeletionBlocked,
		model.Textf("KubeBlocks has let go of Cluster %s, and its deletion waits for the finalizer %s.",
			cluster.Name, model.List(cluster.Finalizers))).
		Explain(model.NeedsPerson, model.Textf("Find the controller that set it, and see whether that is running.")).
		Run(kubectl.Describe(cluster))
}

// explainProtected keeps the patch out of its commands, which people paste unread.
func explainProtected(cluster *store.Cluster) model.Plan {
	return model.Blocking(model.DeletionBlocked, model.Textf("Cluster %s has been deleted, and its terminationPolicy DoNotTerminate "+
		"holds the deletion back.", cluster.Name)).
		Explain(model.NeedsPerson,
			model.Textf("Its pods and data are untouched, but a deletion cannot be taken back, and KubeBlocks applies no more "+
				"changes to it. If the data is wanted, leave the policy alone and copy the data out first. Setting spec.terminationPolicy "+
				"to Delete lets the deletion go ahead at once, and removes the pods and the volumes with all their data. WipeOut removes the "+
				"Backups too.")).
		Run(model.Command{"kubectl", "get", "backups.dataprotection.kubeblocks.io", "--namespace=" + cluster.Namespace,
			"--selector=" + store.LabelCluster + "=" + cluster.Name})
}

func explainNeededToDelete(o *kubeblocks.Objection, about store.Fact) model.Plan {
	return model.Blocking(model.DeletionBlocked, model.Textf("KubeBlocks needs a definition to delete %s %s. %s",
		about.Kind(), about.Metadata().Name, o.Cause)).
		Explain(model.NeedsPerson, model.Textf("%s The deletion then goes ahead, and removes the volumes. %s", o.Advice, KeepFinalizers)).
		Run(o.Next)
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
			return cause.Because(model.DeletionBlocked, model.Textf("The deletion of Component %s waits for a pod. %s", c.Name, cause.Cause))
		})
	}
	return h.heldClaim(v, since)
}

func (h held) explainPreTerminate(v *view.View, action store.LifecycleAction) model.Plan {
	c, skip := h.component, store.AnnotationSkipPreTerminate+"=true"
	p := h.failing(v, action, nil, "Component %s is not deleted, because its preTerminate action has not succeeded.", c.Name)
	if !h.cluster.Deleting {
		return p.Also(model.Textf("The rest of the Cluster stays, and this action may be what moves the component's data there. Do not skip " +
			"it, " +
			"and do not remove finalizers: the volumes would be deleted with whatever is still on them."))
	}
	p = p.Also(model.Textf("The annotation %s on a Component skips the action. The deletion then goes ahead, and removes the volumes "+
		"with their data.", skip))
	if len(h.pods) > 0 {
		return p
	}
	p = p.Because(model.ActionFailed,
		model.Textf("Component %s is not deleted, because its preTerminate action needs a pod, and it has none.", c.Name)).
		Also(model.Textf("A Cluster that was stopped cannot be started once it has been deleted, so that is the only way on."))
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
				return model.Blocking(model.DeletionBlocked,
					model.Textf("The deletion of Component %s waits for the claim %s, which pod %s still mounts.",
						h.component.Name, claim.Name, pod.Name)).
					Explain(model.NeedsPerson, model.Textf("The claim and its data go as soon as that pod does. %s", KeepFinalizers)).
					Run(kubectl.Describe(pod))
			})
		}
		if len(h.pods) == 0 {
			return after(v, since, SilentFor, func(*view.View) model.Plan {
				return model.Blocking(model.DeletionBlocked,
					model.Textf("The deletion of Component %s waits for the claim %s, which a finalizer holds.",
						h.component.Name, claim.Name)).
					Explain(model.NeedsPerson, model.Textf("A snapshot that is still being taken of it is one cause. %s", KeepFinalizers)).
					Run(kubectl.Describe(claim))
			})
		}
	}
	return Stall{}
}
