package simulation

import (
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/store"
)

const (
	source      = "orders"
	restored    = "copy"
	restoreName = restored + "-" + part + "-preparedata"
	policyPath  = "/spec/componentSpecs/0/schedulingPolicy"
)

var backupKey = store.Key{Kind: store.KindBackup, Namespace: namespace, Name: "nightly"}

// restoreModel is KubeBlocks restoring one Cluster: Cluster, Component, Restore, Jobs, and then the InstanceSet.
type restoreModel struct {
	instanceSet
	replicas int
	// sharedRepo is whether every node can mount the repository; if not, only n1 can.
	sharedRepo       bool
	serial, heldOpen bool
	// policy is the Cluster's at first, and snapshot the source's as the Backup has it.
	policy, snapshot store.Policy
	// laggingCache has the next Restore but one made from the Component as it first was.
	laggingCache bool
	runs         int
	// crowdedAfterSibling is whether a tied volume was made on a node that a pod of the same Parallel Restore had just left.
	crowdedAfterSibling bool
	vacated             map[string]bool
	// starts lists, for the present Restore, each object that showed it had begun and when.
	starts map[store.Key]version
}

func (r *restoreModel) begin() {
	w := r.world
	w.restore, r.cluster = r, restored
	r.anyRoles()
	r.ordered, r.replacesOutdated, r.laggingCache = w.chance(0.5), w.chance(0.5), w.chance(0.15)

	repo := newClaim(namespace, "repository", "")
	reach := local
	if r.sharedRepo {
		reach, repo.AccessModes = network, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	}
	volume := w.addVolume("pv-repository", reach, get[*store.Node](w, "n1"))
	edit(w, volume, func(v *store.Volume) { v.Class = "" })
	repo.Volume, repo.Bound = volume.Name, true
	create(w, repo)

	at := func(policy store.Policy) []store.PlacedPolicy {
		return []store.PlacedPolicy{{Place: store.Place{Part: part}, Path: policyPath, Policy: policy}}
	}
	create(w, &store.Backup{
		Meta: store.Meta{Namespace: namespace, Name: backupKey.Name}, Phase: "Completed", RepoClaim: repo.Name,
		Source: store.Key{Kind: store.KindCluster, Namespace: namespace, Name: source}, HasSnapshot: true, Policies: at(r.snapshot),
	})
	cluster := secretiveCluster()
	cluster.Meta, cluster.Phase, cluster.Policies = store.Meta{Namespace: namespace, Name: restored}, "Creating", at(r.policy)
	cluster.Parts = []store.Part{{Name: part, Path: "/spec/componentSpecs/0", Replicas: int32(r.replicas)}}
	create(w, &cluster)

	w.startJobs()
	w.startController(r.reconcileCluster)
	w.startController(r.reconcileComponent)
	w.startController(r.reconcileRestore)
}

func (r *restoreModel) component() *store.Component {
	return get[*store.Component](r.world, restored+"-"+part)
}

// wanted reports whether the Cluster's annotation still asks for the restore.
func (r *restoreModel) wanted() bool {
	return len(get[*store.Cluster](r.world, restored).Restoring) > 0
}

func (r *restoreModel) finished() bool { return r.readyPods() == r.replicas }

func (r *restoreModel) reconcileCluster() bool {
	cluster, component := get[*store.Cluster](r.world, restored), r.component()
	switch policy := cluster.Policies[0].Policy; {
	case component == nil:
		create(r.world, &store.Component{
			Meta: store.Meta{Namespace: namespace, Name: restored + "-" + part}, Labels: clusterLabels(restored),
			Replicas: int32(r.replicas), Policy: policy, Requests: cpu(databaseCPU),
		})
		return true
	case component.Policy.Affinity != policy.Affinity:
		return edit(r.world, component, func(c *store.Component) { c.Policy = policy })
	case cluster.Phase == "Creating" && r.finished():
		return edit(r.world, cluster, func(c *store.Cluster) { c.Phase, c.Restoring = "Running", nil })
	}
	return false
}

func (r *restoreModel) reconcileComponent() bool {
	component, restore, workload := r.component(), get[*store.Restore](r.world, restoreName), r.workload()
	switch {
	case component == nil:
		return false
	case restore == nil:
		return r.wanted() && r.makeRestore(component)
	case restore.Phase != "Completed":
		return false
	case workload == nil:
		return r.create(r.replicas, component.Policy)
	case workload.Pod.Affinity != component.Policy.Affinity:
		return r.setPolicy(component.Policy)
	}
	return r.revise()
}

func (r *restoreModel) makeRestore(component *store.Component) bool {
	restore := &store.Restore{
		Meta: store.Meta{Namespace: namespace, Name: restoreName}, Labels: clusterLabels(restored), Owner: ownerOf(component),
		Backup: backupKey, PreparesData: true, Policy: component.Policy, Serial: r.serial,
	}
	if r.runs++; r.runs == 2 && r.laggingCache && !reflect.DeepEqual(restore.Policy, r.policy) {
		r.setBack(staleRestoreRemade)
		restore.Policy = r.policy
	}
	for i := range r.replicas {
		restore.Targets = append(restore.Targets, []string{dataClaim(member(restored, i))})
	}
	r.starts, r.vacated = map[store.Key]version{}, map[string]bool{}
	create(r.world, restore)
	return true
}

func (r *restoreModel) jobsOf(restore *store.Restore) []*store.Job {
	return where(all[*store.Job](r.world), func(job *store.Job) bool { return job.Owner.UID == restore.UID })
}

func (r *restoreModel) reconcileRestore() bool {
	restore := get[*store.Restore](r.world, restoreName)
	if restore == nil {
		return false
	}
	jobs := r.jobsOf(restore)
	finished := len(where(jobs, func(job *store.Job) bool { return job.Finished }))
	switch {
	case len(jobs) > 0 && (restore.Deleting || restore.Phase == "Completed"):
		return r.remove(pick(r.world, jobs...))
	case restore.Deleting:
		return r.remove(restore)
	case restore.Phase == "Completed":
		return false
	case restore.Phase == "":
		return edit(r.world, restore, func(r *store.Restore) { r.Phase = "Running" })
	case finished > 0 && !restore.Progressed:
		return edit(r.world, restore, func(r *store.Restore) { r.Progressed = true })
	case finished == r.replicas:
		return edit(r.world, restore, func(r *store.Restore) { r.Phase = "Completed" })
	case len(jobs) < r.replicas && (!r.serial || finished == len(jobs)):
		return r.makeJob(restore, len(jobs))
	}
	return r.releaseHeld(jobs)
}

func (r *restoreModel) makeJob(restore *store.Restore, index int) bool {
	claim := restore.Targets[index][0]
	if get[*store.Claim](r.world, claim) == nil {
		create(r.world, newClaim(namespace, claim, r.class))
		return true
	}
	labels := clusterLabels(restored, store.LabelManagedBy, "kubeblocks-dataprotection", store.LabelRestore, restoreName)
	pod := newPod(namespace, "", labels, restore.Policy, helperCPU)
	pod.Claims, pod.HeldOpen = []string{claim, "repository"}, r.heldOpen
	sibling := func(other *store.Pod) bool {
		return r.pods[other.UID].purpose == jobPod && r.jobOf(other) != nil && r.jobOf(other).Owner.UID == restore.UID
	}
	job := jobTruth{pod: pod, truth: podTruth{accidental: sibling}, failures: pick(r.world, 0, 0, 0, 0, 0, 1)}
	return r.addJob(fmt.Sprintf("restore-%s-%d", restore.UID[:8], index), ownerOf(restore), job)
}

// releaseHeld lets the pods end once each that is to run beside the others has done its work.
func (r *restoreModel) releaseHeld(jobs []*store.Job) bool {
	var pods []*store.Pod
	for _, job := range jobs {
		pods = append(pods, r.podsOf(job)...)
	}
	worked := where(pods, func(p *store.Pod) bool { return r.pods[p.UID].worked })
	return (r.serial || len(worked) == r.replicas) && anyOf(r.world, worked, func(pod *store.Pod) bool {
		return !pod.Finished() && edit(r.world, pod, func(p *store.Pod) { p.Phase = corev1.PodSucceeded })
	})
}

// noteStart keeps the first moment at which each restore pod was on a node, and each target claim was given one.
func (r *restoreModel) noteStart(f store.Fact) {
	begun := false
	switch f := f.(type) {
	case *store.Claim:
		begun = f.Name != "repository" && (f.SelectedNode != "" || f.Bound)
		if !f.Bound && r.vacated[f.SelectedNode] && r.class != network && !r.serial {
			r.crowdedAfterSibling = true
		}
	case *store.Pod:
		if begun = f.Node != "" && slices.Contains(f.Claims, "repository"); begun && f.Finished() {
			r.vacated[f.Node] = true
		}
	}
	if begun && r.starts != nil && r.starts[store.KeyOf(f)] == 0 {
		r.starts[store.KeyOf(f)] = r.latest
	}
}
