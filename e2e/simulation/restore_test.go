package simulation

import (
	"fmt"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/store"
)

const (
	source   = "orders"
	restored = "copy"
	// laterPart is a component that is made only once the first is running.
	laterPart = "analytics"
)

var backupKey = store.Key{Kind: store.KindBackup, Namespace: namespace, Name: "nightly"}

// restoreMethod is how a component gets its data.
type restoreMethod int

const (
	// withJobs has a Job fill each volume.
	withJobs restoreMethod = iota
	// noJob has a Restore that completes at once, as where the backup method has no prepareData step.
	noJob
	// noVolumes has no Restore before the pods, as for a logical backup.
	noVolumes
	// notRestored is a component that the annotation does not list.
	notRestored
)

// restoreModel is KubeBlocks restoring one component of a Cluster: Component, Restore, Jobs, and then the InstanceSet.
type restoreModel struct {
	instanceSet
	replicas       int
	method         restoreMethod
	earlier, later *restoreModel
	// clusterWide has one policy for all components; policyIndex is this one's among the Cluster's.
	clusterWide bool
	policyIndex int
	// sharedRepo is whether every node can mount the repository; if not, only n1 can.
	sharedRepo       bool
	serial, heldOpen bool
	// policy is the Cluster's at first, and snapshot the source's as the Backup has it.
	policy, snapshot store.Policy
	// laggingCache has the next Restore but one made from firstPolicy, which the Component had when it was made.
	laggingCache bool
	firstPolicy  store.Policy
	runs         int
	// crowdedAfterSibling is whether a tied volume was made on a node that a pod of the same Parallel Restore had just left.
	crowdedAfterSibling bool
	vacated             map[string]bool
	// starts lists, for the present Restore, each object that showed it had begun and when.
	starts map[store.Key]version
}

func (r *restoreModel) begin() {
	w := r.world
	replacesOutdated := w.chance(0.5)
	for component := r; component != nil; component = component.later {
		w.restores = append(w.restores, component)
		component.cluster, component.replacesOutdated = restored, replacesOutdated
		component.ordered, component.laggingCache = w.chance(0.5), w.chance(0.15)
		component.anyRoles()
	}

	repo := newClaim(namespace, "repository", "")
	reach := local
	if r.sharedRepo {
		reach, repo.AccessModes = network, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	}
	volume := w.addVolume("pv-repository", reach, get[*store.Node](w, "n1"))
	edit(w, volume, func(v *store.Volume) { v.Class = "" })
	repo.Volume, repo.Bound = volume.Name, true
	create(w, repo)

	r.createCluster()
	w.startJobs()
	for _, component := range w.restores {
		w.startController(component.reconcileCluster)
		w.startController(component.reconcileComponent)
		w.startController(component.reconcileRestore)
	}
}

// addLater adds a component like this one, which KubeBlocks makes once this one is running.
func (r *restoreModel) addLater(replicas int) *restoreModel {
	later := *r
	later.partName, later.replicas, later.earlier = laterPart, replicas, r
	r.later = &later
	return r.later
}

func (r *restoreModel) createCluster() {
	cluster := secretiveCluster()
	cluster.Meta, cluster.Phase, cluster.Restoring = store.Meta{Namespace: namespace, Name: restored}, "Creating", map[string]store.Key{}
	backup := &store.Backup{
		Meta: store.Meta{Namespace: namespace, Name: backupKey.Name}, Phase: "Completed", RepoClaim: "repository",
		Source: store.Key{Kind: store.KindCluster, Namespace: namespace, Name: source}, HasSnapshot: true, HasVolumes: r.method != noVolumes,
	}
	for i, component := range r.restores {
		entry := component.asPart(i, component.replicas)
		cluster.Parts = append(cluster.Parts, entry)
		if component.method != notRestored {
			cluster.Restoring[entry.Name] = backupKey
		}
		if component.serial {
			cluster.RestoringSerially = append(cluster.RestoringSerially, entry.Name)
		}
		placed := store.PlacedPolicy{Place: store.Place{Part: entry.Name}, Path: entry.Path + "/schedulingPolicy"}
		if r.clusterWide {
			placed = store.PlacedPolicy{Path: "/spec/schedulingPolicy"}
		}
		if i == 0 || !r.clusterWide {
			placed.Policy = component.policy
			cluster.Policies = append(cluster.Policies, placed)
			placed.Policy = component.snapshot
			backup.Policies = append(backup.Policies, placed)
		}
		component.policyIndex = len(cluster.Policies) - 1
	}
	r.define(&cluster)
	r.deployEarly()
	create(r.world, backup)
	r.admitCluster(&cluster)
	create(r.world, &cluster)
}

func (r *restoreModel) restoreName() string { return r.name() + "-preparedata" }

func (r *restoreModel) liveRestore() *store.Restore {
	return get[*store.Restore](r.world, r.restoreName())
}

// wanted reports whether the Cluster's annotation still asks for the restore.
func (r *restoreModel) wanted() bool {
	_, listed := get[*store.Cluster](r.world, restored).Restoring[r.part()]
	return listed
}

func (r *restoreModel) running() bool { return r.readyPods() == r.replicas }

func (r *restoreModel) finished() bool { return each(r.restores, (*restoreModel).running) }

func (r *restoreModel) reconcileCluster() bool {
	cluster, component := get[*store.Cluster](r.world, restored), r.component()
	switch policy := cluster.Policies[r.policyIndex].Policy; {
	case component == nil:
		r.firstPolicy = policy
		return (r.earlier == nil || r.earlier.running()) && r.createComponent(r.replicas, policy)
	case component.Policy.Affinity != policy.Affinity:
		return edit(r.world, component, func(c *store.Component) { c.Policy = policy })
	case cluster.Phase == "Creating" && r.finished():
		return edit(r.world, cluster, func(c *store.Cluster) { c.Phase, c.Restoring = "Running", nil })
	}
	return false
}

func (r *restoreModel) reconcileComponent() bool {
	component, restore, workload := r.component(), r.liveRestore(), r.workload()
	switch {
	case component == nil:
		return false
	case restore == nil && (r.method == withJobs || r.method == noJob):
		return r.wanted() && r.makeRestore(component)
	case restore != nil && restore.Phase != "Completed":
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
		Meta: store.Meta{Namespace: namespace, Name: r.restoreName()}, Labels: r.labels(), Owner: ownerOf(component),
		Backup: backupKey, PreparesData: true, Policy: component.Policy, Serial: r.serial,
	}
	if r.runs++; r.runs == 2 && r.laggingCache && !reflect.DeepEqual(restore.Policy, r.firstPolicy) {
		r.setBack(staleRestoreRemade)
		restore.Policy = r.firstPolicy
	}
	for i := range r.replicas {
		restore.Targets = append(restore.Targets, []string{dataClaim(r.member(i))})
	}
	r.starts, r.vacated = map[store.Key]version{}, map[string]bool{}
	create(r.world, restore)
	return true
}

func (r *restoreModel) jobsOf(restore *store.Restore) []*store.Job {
	return where(all[*store.Job](r.world), func(job *store.Job) bool { return job.Owner.UID == restore.UID })
}

func (r *restoreModel) reconcileRestore() bool {
	restore := r.liveRestore()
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
	case finished == r.replicas || r.method == noJob:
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
	labels := r.labels(store.LabelManagedBy, "kubeblocks-dataprotection", store.LabelRestore, restore.Name)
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
		begun = strings.HasPrefix(f.Name, dataClaim(r.name())) && (f.SelectedNode != "" || f.Bound)
		if !f.Bound && r.vacated[f.SelectedNode] && r.class != network && !r.serial {
			r.crowdedAfterSibling = true
		}
	case *store.Pod:
		begun = f.Node != "" && f.Labels.Get(store.LabelRestore) == r.restoreName()
		if begun && f.Finished() {
			r.vacated[f.Node] = true
		}
	}
	if begun && r.starts != nil && r.starts[store.KeyOf(f)] == 0 {
		r.starts[store.KeyOf(f)] = r.latest
	}
}
