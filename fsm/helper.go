package fsm

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/store"
)

var helperTable = table[*helper]{
	name: AddonInstall, first: Waiting, writesIn: []State{Blocked, Placing, Replacing},
	rows: []row[*helper]{
		{Waiting, "pod blocked", Blocked, (*helper).blocked},
		{Waiting, "pod bound", Scheduled, (*helper).podBound},
		{Scheduled, "pod running", Running, (*helper).podRunning},
		{Running, "pod done", Done, (*helper).podDone},

		{Blocked, "no safe repair", Refused, (*helper).refused},
		{Blocked, "replacing", Replacing, (*helper).replacing},
		{Blocked, "placing", Placing, (*helper).repairBegun},

		{anyState, "owner ended", Closed, (*helper).ownerEnded},
	},
}

// helper is the situation of one Job or one pod that is no part of a restore or a rebuild.
type helper struct {
	*scene
	// job is nil for a lone pod.
	job   *store.Job
	ended bool
}

func (h *helper) podBound() bool { return h.pod != nil && h.pod.Node != "" }

func (h *helper) podRunning() bool {
	return h.pod.Phase == corev1.PodRunning || h.pod.Phase == corev1.PodSucceeded
}

// podDone holds for a Job's pod that has succeeded; any other pod is there to keep running.
func (h *helper) podDone() bool { return h.job == nil || h.pod.Phase == corev1.PodSucceeded }

func (h *helper) replacing() bool { return h.repairBegun() && h.job == nil }

func (h *helper) ownerEnded() bool { return h.ended }

func followHelper(s *scene) (*helper, interest) {
	h := &helper{scene: s}
	if s.id.Kind == store.KindJob {
		return h, h.followJob()
	}
	return h, h.followPod()
}

func (h *helper) followJob() interest {
	h.job = store.Get[*store.Job](h.snap, h.id.Namespace, h.id.Name)
	if h.job == nil {
		return gone
	}
	h.pod = currentPod(store.OwnedBy[*store.Pod](h.snap, h.job.UID))
	labels := h.job.Labels
	if h.pod != nil && !ofKubeBlocks(labels, h.job.Owner) {
		labels = h.pod.Labels
	}
	if !ofKubeBlocks(labels, h.job.Owner) {
		return gone
	}
	h.ended = h.job.Finished || h.job.Deleting
	if claimed := h.traceOwners(labels, h.job.Owner); claimed {
		if h.ended {
			return gone
		}
		return dormant
	}
	h.link(store.KindJob, h.job.Namespace, h.job.Name)
	h.entry.Request = h.job.UID
	if h.pod != nil && h.pod.Stuck() && !h.ended {
		h.plan = h.planJob(h.examine(h.pod), labels)
	}
	return followed
}

// currentPod picks the pod that speaks for a Job: one that succeeded, else a stuck one, else the newest still in play.
func currentPod(pods []*store.Pod) *store.Pod {
	pods = filter(pods, func(p *store.Pod) bool { return p.Phase != corev1.PodFailed && (!p.Deleting || p.Finished()) })
	slices.SortStableFunc(pods, func(a, b *store.Pod) int { return cmp.Compare(b.Created, a.Created) })
	return cmp.Or(find(pods, (*store.Pod).Stuck), find(pods, func(p *store.Pod) bool { return !p.Finished() }), find(pods, (*store.Pod).Finished))
}

// traceOwners builds the chain up from a Job or a bare pod, and finds the object that counts its attempts.
// It reports whether the restore or rebuild machine speaks for it instead.
func (h *helper) traceOwners(labels store.Labels, owner *store.Owner) (claimed bool) {
	namespace := h.id.Namespace
	var restore *store.Restore
	if ownedByKind(owner, store.KindRestore) {
		restore = store.Get[*store.Restore](h.snap, namespace, owner.Name)
		cluster := store.Get[*store.Cluster](h.snap, namespace, labels.Get(store.LabelCluster))
		switch {
		case restore == nil || !owner.Is(restore) || restore.Deleting:
			if restore != nil || cluster != nil && len(cluster.Restoring) > 0 {
				return true
			}
		case !restore.PreparesData:
		case ownedByKind(restore.Owner, store.KindComponent) && cluster != nil, h.isRebuild(restore.Owner):
			return true
		}
		if restore != nil {
			labels, owner = cmp.Or(restore.Labels, labels), restore.Owner
		}
	}
	switch {
	case labels.Has(store.LabelAddon):
		h.link(store.KindAddon, "", labels.Get(store.LabelAddon))
	case ownedByKind(owner, store.KindBackupRepo):
		h.link(store.KindBackupRepo, "", owner.Name)
	case ownedByKind(owner, store.KindBackup), ownedByKind(owner, store.KindRequest):
		h.link(owner.Kind, namespace, owner.Name)
	case restore == nil && labels.Has(store.LabelBackup):
		h.link(store.KindBackup, namespace, labels.Get(store.LabelBackup))
	case labels.Has(store.LabelCluster):
		h.link(store.KindCluster, namespace, labels.Get(store.LabelCluster))
	}
	if len(h.chain) > 0 {
		h.ledgerOn = h.snap.Get(h.chain[0])
	}
	if request, is := h.ledgerOn.(*store.Request); is && request.Ended() {
		h.ended = true
	}
	if restore != nil {
		h.link(store.KindRestore, namespace, restore.Name)
	}
	return false
}

func (h *helper) followPod() interest {
	pod := store.Get[*store.Pod](h.snap, h.id.Namespace, h.id.Name)
	switch {
	case pod == nil && !h.memory.WroteSince.IsZero() && !h.passed(h.memory.Ended.Add(stallAfter)):
		return dormant // berth has deleted it, and its successor will bear the same name
	case pod == nil:
		return gone
	}
	h.pod = pod
	shown := h.memory.State != "" || !h.memory.WroteSince.IsZero()
	switch {
	case isDatabasePod(pod):
		if !h.followDatabasePod() {
			return dormant
		}
	case !pod.Stuck() && !shown:
		return gone
	case !h.followLonePod():
		if pod.Stuck() {
			return dormant
		}
		return gone
	}
	switch {
	case shown || h.plan.Diagnosis != nil:
		h.ended = pod.Finished()
		return followed
	case pod.Started || pod.Finished():
		return gone
	}
	return dormant
}

// addonRelease begins the name of the Helm release that KubeBlocks installs for an Addon.
const addonRelease = "kb-addon-"

// followLonePod explains a pod that berth never repairs. It reports whether the pod is this operation's to speak for.
func (h *helper) followLonePod() bool {
	pod := h.pod
	release := find([]string{pod.Labels.Get(store.LabelCluster), pod.Labels.Get("release")}, func(name string) bool {
		return strings.HasPrefix(name, addonRelease)
	})
	switch {
	case release != "":
		h.link(store.KindAddon, "", strings.TrimPrefix(release, addonRelease))
		if pod.Stuck() {
			h.plan = h.planChartPod(h.examine(pod))
		}
		return true
	case !ofKubeBlocks(pod.Labels, pod.Owner) || h.followedElsewhere() || h.traceOwners(pod.Labels, pod.Owner):
		return false
	}
	if pod.Owner != nil {
		h.link(pod.Owner.Kind, pod.Namespace, pod.Owner.Name)
	}
	if pod.Stuck() {
		h.plan = h.planLonePod(h.examine(pod))
	}
	return true
}

func (h *helper) isRebuild(owner *store.Owner) bool {
	if !ownedByKind(owner, store.KindRequest) {
		return false
	}
	request := store.Get[*store.Request](h.snap, h.id.Namespace, owner.Name)
	return request != nil && len(request.Rebuilds) > 0
}

// followedElsewhere holds for the pod of a known Job, a restore's pod and a rebuild's helper.
func (h *helper) followedElsewhere() bool {
	pod := h.pod
	if !ownedByKind(pod.Owner, store.KindJob) {
		return h.isRebuild(pod.Owner)
	}
	cluster := store.Get[*store.Cluster](h.snap, pod.Namespace, pod.Cluster())
	return store.Get[*store.Job](h.snap, pod.Namespace, pod.Owner.Name) != nil ||
		pod.Labels.Has(store.LabelRestore) && cluster != nil && len(cluster.Restoring) > 0
}
