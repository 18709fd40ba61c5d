package simulation

import (
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

var (
	syncKept    = fault("admission keeps a move's changes against a sync from Git")
	syncUnkept  = fault("a sync from Git undoes a move's changes")
	syncTookAll = fault("a sync that no webhook sees removes a spare that may be the primary")
	emptyLed    = window("the Sentinels then promote the empty replica before berth bars it, and the rows stay on the retained volume")
)

// namesFor returns the pods of a size: the lowest ordinals that are not offline.
func (m *recoveryModel) namesFor(size store.Size) (names []string) {
	for i := 0; len(names) < int(size.Replicas); i++ {
		if !slices.Contains(size.Offline, m.member(i)) {
			names = append(names, m.member(i))
		}
	}
	return names
}

func (m *recoveryModel) size() store.Size { return m.clusterFact().Parts[0].Size() }

func (m *recoveryModel) found() store.Size { return store.Size{Replicas: int32(m.replicas)} }

func resized(cluster *store.Cluster, size store.Size) {
	cluster.Parts = slices.Clone(cluster.Parts)
	spec := *cluster.Parts[0].Spec
	spec.Offline = size.Offline
	cluster.Parts[0].Replicas, cluster.Parts[0].Spec = size.Replicas, &spec
}

// startScaling has KubeBlocks carry the Cluster's size to the Component, and from there to the InstanceSet.
func (m *recoveryModel) startScaling() {
	m.deletesClaims = true
	applied := m.found()
	m.startController(func() bool {
		component := m.component()
		has := store.Size{Replicas: component.Replicas, Offline: component.Offline}
		if size := m.size(); !has.Equal(size) {
			return edit(m.world, component, func(c *store.Component) { c.Replicas, c.Offline = size.Replicas, size.Offline })
		}
		if has.Equal(applied) {
			return false
		}
		applied = has
		return edit(m.world, m.workload(), func(w *store.Workload) {
			w.Replicas, w.Revisions = has.Replicas, map[string]string{}
			for _, name := range m.namesFor(has) {
				w.Revisions[name] = "first"
			}
		})
	})
	m.startController(func() bool {
		return anyOf(m.world, all[*store.Claim](m.world), m.releaseClaim) || anyOf(m.world, all[*store.Volume](m.world), m.reclaim)
	})
}

func (w *world) releaseClaim(claim *store.Claim) bool {
	mounts := func(pod *store.Pod) bool { return slices.Contains(pod.Claims, claim.Name) }
	if !claim.Deleting || slices.ContainsFunc(all[*store.Pod](w), mounts) {
		return false
	}
	if volume := get[*store.Volume](w, claim.Volume); volume != nil {
		edit(w, volume, func(v *store.Volume) { v.ReleasedFrom = new(store.KeyOf(claim)) })
	}
	return w.remove(claim)
}

// bindReserved gives a new claim the volume that is reserved for its name, if there is one.
func (w *world) bindReserved(claim *store.Claim) *store.Claim {
	for _, volume := range all[*store.Volume](w) {
		if volume.Offer != nil && volume.Offer.For != nil && volume.Offer.For.Key == store.KeyOf(claim) {
			claim.Volume = volume.Name
			edit(w, volume, func(v *store.Volume) { v.Offer = nil })
		}
	}
	return claim
}

func (t *task) reserve(volume *store.Volume) {
	if claim := volume.ReleasedFrom; claim != nil {
		edit(t.world, volume, func(v *store.Volume) { v.ReleasedFrom, v.Offer = nil, &store.Offer{For: &store.Ref{Key: *claim}} })
	}
}

// scaleIn stops the server of a pod that KubeBlocks has removed. Only somebody else's update removes a primary.
func (d *dataModel) scaleIn(pod *store.Pod) {
	if d.primary() != nil && d.primary() == d.serverOf(pod) && d.seen[syncTookAll] {
		d.crash(pod)
	}
}

func (w *world) reclaim(volume *store.Volume) bool {
	uses := func(claim *store.Claim) bool { return claim.Volume == volume.Name }
	return !volume.Retained && !slices.ContainsFunc(all[*store.Claim](w), uses) && w.remove(volume)
}

// recordMove stores the text that berth sends, and the size with it.
func (m *recoveryModel) recordMove(a *model.Action) {
	stored := m.clusterFact()
	updated := *stored
	if updated.Move = nil; a.Move != nil {
		updated.Move, _ = store.ParseMove(a.Move.Annotation())
		m.undone = m.undone || a.Move.GivenUp != ""
		m.spareAbandoned = m.spareAbandoned || m.seen[syncTookAll] && strings.Contains(a.Move.GivenUp, "leaves as Retain")
	}
	if a.Part != nil {
		resized(&updated, a.Move.Size())
	}
	news := m.lastNews
	if a.Verb == model.BeginMove {
		m.update(stored, &updated)
	} else {
		m.commit(store.Put(&updated))
	}
	if a.Verb == model.RenewMove {
		m.lastNews = news
	}
}

// update stores a Cluster as admission leaves it.
func (m *recoveryModel) update(stored, updated *store.Cluster) (answered bool) {
	mutation, answered := m.world.ask(model.Review{Cluster: new(*updated), Stored: stored})
	if mutation != nil {
		if mutation.Move != nil {
			updated.Move = mutation.Move
		}
		for _, resize := range mutation.Sizes {
			resized(updated, resize.Size)
		}
	}
	m.commit(store.Put(updated))
	return answered
}

// sync applies the manifest with which the Cluster was made. Like kubectl apply, it leaves others' annotations.
func (m *recoveryModel) sync() {
	stored := m.clusterFact()
	before, manifest := m.size(), *stored
	resized(&manifest, m.found())
	switch answered := m.update(stored, &manifest); {
	case before.Equal(m.found()):
	case m.size().Equal(before):
		m.saw(syncKept)
	case answered:
		m.fail(getsPrevented, "a sync changes the size from %v to %v", before, m.size())
	case stored.Move != nil && stored.Move.SpareLed:
		m.saw(syncTookAll)
		fallthrough
	default:
		m.saw(syncUnkept)
		m.data.disturbedAt = m.now
	}
}

// timeOut is how KubeBlocks ends a request whose timeout has been cut short. The request goes on until then.
func (m *recoveryModel) timeOut(name string) {
	m.after(m.upTo(3*time.Second), func() {
		if request := get[*store.Request](m.world, name); request == nil || request.Ended() {
			return
		}
		m.endRequest(name, "Aborted")
		if m.endedAt = m.latest; m.request.Name == name && m.helper() != nil {
			m.deletePod(m.helper())
		}
	})
}
