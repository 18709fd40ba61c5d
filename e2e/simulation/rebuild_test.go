package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/store"
)

const (
	rebuilt     = "ledger"
	requestName = "rebuild"
	definition  = "engine"
)

// rebuildModel is KubeBlocks rebuilding one instance, in place or by scale-out.
type rebuildModel struct {
	instanceSet
	replicas int
	policy   store.Policy
	inPlace  bool
	force    bool
	// old is the instance, and successor the name of its replacement.
	old, successor, target string
	// leader is the primary, if the engine has one; ready is whether the old pod is.
	leader string
	ready  bool
	// down lists the peers that are not Ready at first.
	down []string
	// backup is the Backup that the request names, and alsoRebuilt an instance that it lists after the old one.
	backup, alsoRebuilt string
	// oldCPU, if set, is what the old pod requests instead of what its template does.
	oldCPU int64
	// holdsMisplaced keeps a misplaced successor from starting, so that berth has no excuse.
	holdsMisplaced bool
	// personal is the pin that a person wrote.
	personal store.Pins

	request store.Request
	// endedAt is when the request ended or was deleted.
	endedAt version
	// steps are what the operations controller has yet to do. Each reports whether it could.
	steps []func() bool
	// replacing is set once a pod made under the successor's name is a successor.
	replacing  bool
	successors map[types.UID]bool
}

// settle makes the running database, with pod i on the node after the i-th.
func (r *rebuildModel) settle() {
	w := r.world
	w.rebuild, r.cluster, r.successors = r, rebuilt, map[types.UID]bool{}
	entry := r.asPart(0, r.replicas)
	create(w, &store.Cluster{
		Meta: store.Meta{Namespace: namespace, Name: rebuilt}, Phase: "Running", Parts: []store.Part{entry},
		Policies: []store.PlacedPolicy{{Place: store.Place{Part: part}, Path: entry.Path + "/schedulingPolicy", Policy: r.policy}},
	})
	// Unless the database is given rows, its labels are the truth.
	create(w, &store.ComponentDefinition{Meta: store.Meta{Name: definition}, Service: store.Service{ReadyHoldsData: true}})
	r.createComponent(r.replicas, r.policy)
	edit(w, r.component(), func(c *store.Component) { c.Definition = definition })
	r.create(r.replicas, r.policy)
	for i := range r.replicas {
		name := member(rebuilt, i)
		node := get[*store.Node](w, fmt.Sprintf("n%d", i+1))
		claim := newClaim(namespace, dataClaim(name), r.class)
		claim.Volume, claim.Bound = w.addVolume("pv-"+name, r.class, node).Name, true
		create(w, claim)
		r.addReplica(name, node)
	}
	if r.personal != nil {
		w.saw(personPinned)
		r.setPins(r.personal)
	}
}

func (r *rebuildModel) addReplica(name string, node *store.Node) {
	pod := r.podFor(name)
	pod.Node, pod.Ready, pod.Created = node.Name, !slices.Contains(r.down, name), r.second()-3600
	if name == r.old {
		pod.Ready, pod.Spec.Requests.CPU = r.ready, cmp.Or(r.oldCPU, databaseCPU)
		if r.chance(0.3) {
			r.saw(sameSecond)
			pod.Created = r.second()
		}
	}
	if pod.Ready {
		pod.ReadySince = r.second() - 3000
	}
	made := r.addPod(pod, podTruth{purpose: database, leads: name == r.leader && len(r.roles.top) > 0})
	if role := r.roleOf(made); role != "" {
		edit(r.world, made, func(p *store.Pod) { p.Labels = p.Labels.With(store.LabelRole, role) })
	}
}

func (r *rebuildModel) begin() {
	r.settle()
	r.ask()
}

func (r *rebuildModel) ask() {
	items := []store.RebuildItem{{Part: part, Instance: r.old, Target: r.target, InPlace: r.inPlace, Backup: r.backup}}
	if r.alsoRebuilt != "" {
		items = append(items, store.RebuildItem{Part: part, Instance: r.alsoRebuilt, Target: "n3", InPlace: true})
	}
	r.carryOut(create(r.world, &store.Request{
		Meta: store.Meta{Namespace: namespace, Name: requestName}, Type: "RebuildInstance", Cluster: rebuilt, Phase: "Running", Force: r.force,
		Rebuilds: items,
	}))
}

// carryOut has KubeBlocks work on the first instance of a request.
func (r *rebuildModel) carryOut(request *store.Request) {
	item := request.Rebuilds[0]
	r.request, r.old, r.target, r.inPlace, r.force, r.replacing = *request, item.Instance, item.Target, item.InPlace, request.Force, false
	if r.inPlace {
		r.successor = r.old
		r.steps = []func() bool{
			r.report(store.StagePreparing), r.runHelper, r.swapClaims, r.pin, r.deleteOld,
			r.report(store.StageHandedOver), r.successorReady,
		}
	} else {
		r.successor = member(rebuilt, r.replicas)
		r.steps = []func() bool{r.pin, r.scaleOut, r.report(store.StageScalingOut), r.successorReady, r.retireOld, r.oldGone}
	}
	r.steps = append(r.steps, r.report(store.StageSucceeded), func() bool { return r.end("Succeed") })
	r.startController(r.reconcileRequest)
}

func (r *rebuildModel) liveRequest() *store.Request {
	return get[*store.Request](r.world, cmp.Or(r.request.Name, requestName))
}

func (r *rebuildModel) running() bool {
	request := r.liveRequest()
	return request != nil && request.Phase == "Running"
}

func (r *rebuildModel) reconcileRequest() bool {
	if !r.running() {
		helper := r.helper()
		return helper != nil && (r.liveRequest() == nil || len(r.steps) == 0) && r.deletePod(helper)
	}
	if !r.steps[0]() {
		return false
	}
	r.steps = r.steps[1:]
	return true
}

func (r *rebuildModel) report(stage store.Stage) func() bool {
	return func() bool {
		return edit(r.world, r.liveRequest(), func(request *store.Request) {
			item := request.Rebuilds[0]
			if item.Stage = stage; !r.inPlace {
				item.NewPod = r.successor
			}
			request.Rebuilds = append([]store.RebuildItem{item}, request.Rebuilds[1:]...)
		})
	}
}

func (r *rebuildModel) end(phase string) bool {
	edit(r.world, r.liveRequest(), func(request *store.Request) { request.Phase, request.Completed = phase, r.second() })
	r.endedAt = r.latest
	return true
}

func (r *rebuildModel) helperName(of string) string {
	return "rebuild-" + string(r.request.UID[:8]) + "-" + of + "-" + part + "-0"
}

func (r *rebuildModel) helper() *store.Pod { return get[*store.Pod](r.world, r.helperName("helper")) }

// runHelper makes the helper whenever it is missing, with the old pod's rules and the target's name for a hostname.
func (r *rebuildModel) runHelper() bool {
	if helper := r.helper(); helper != nil {
		return helper.Phase == corev1.PodSucceeded
	}
	claim := r.helperName("data")
	if get[*store.Claim](r.world, claim) == nil {
		create(r.world, newClaim(namespace, claim, r.class))
	}
	pod := newPod(namespace, r.helperName("helper"), labelsOf("ops.kubeblocks.io/ops-name", r.request.Name), r.policy, helperCPU)
	pod.Spec, pod.Owner, pod.Claims = selecting(pod.Spec, r.target), ownerOf(&r.request), []string{claim}
	r.addPod(pod, podTruth{purpose: rebuildHelper, accidental: func(other *store.Pod) bool { return other.Name == r.old }})
	return false
}

func (r *rebuildModel) swapClaims() bool {
	filled := get[*store.Claim](r.world, r.helperName("data"))
	r.remove(filled)
	r.remove(get[*store.Claim](r.world, dataClaim(r.old)))
	claim := newClaim(namespace, dataClaim(r.old), r.class)
	claim.Volume, claim.RebuiltBy = filled.Volume, r.request.Name
	create(r.world, claim)
	return true
}

func (r *rebuildModel) pin() bool {
	return r.setPins(withPin(r.workload().Pins, r.successor, r.target))
}

func (r *rebuildModel) deleteOld() bool {
	r.replacing = true
	switch old := get[*store.Pod](r.world, r.old); {
	case old == nil:
	case r.force:
		r.remove(old)
	default:
		r.deletePod(old)
	}
	return true
}

func (r *rebuildModel) scaleOut() bool {
	r.replacing = true
	return r.setRevision(r.successor, "first")
}

// successorReady never looks at where the pod is.
func (r *rebuildModel) successorReady() bool {
	pod := get[*store.Pod](r.world, r.successor)
	return pod != nil && pod.Ready
}

func (r *rebuildModel) retireOld() bool { return r.setRevision(r.old, "") }

func (r *rebuildModel) oldGone() bool { return get[*store.Pod](r.world, r.old) == nil }

func (r *rebuildModel) noteMade(pod *store.Pod) {
	if r.replacing && pod.Name == r.successor {
		r.successors[pod.UID] = true
	}
}

func (r *rebuildModel) noteBound(pod *store.Pod, node string) {
	r.pods[pod.UID].slow = r.holdsMisplaced && r.successors[pod.UID] && node != r.target
}

// successorPod returns the replacement, if there is one that is not on its way out.
func (r *rebuildModel) successorPod() *store.Pod {
	if pod := get[*store.Pod](r.world, r.successor); pod != nil && r.successors[pod.UID] && !pod.Deleting {
		return pod
	}
	return nil
}

func (r *rebuildModel) onTarget() bool {
	pod := r.successorPod()
	return pod != nil && pod.Node == r.target
}

func (r *rebuildModel) finished() bool {
	return r.onTarget() && r.successorReady() && len(r.steps) == 0
}

// abandon has a person abort or delete the request, once a condition holds.
func (r *rebuildModel) abandon(once func() bool) {
	deletes := r.chance(0.5)
	r.midway(func() bool {
		switch {
		case !r.running():
			return true
		case !once():
			return false
		case deletes:
			r.saw(requestDeleted)
			r.remove(r.liveRequest())
			r.endedAt = r.latest
			return true
		}
		r.saw(requestAborted)
		if r.end("Aborted"); r.chance(0.3) {
			r.after(r.upTo(2*time.Second), func() { r.remove(r.liveRequest()) })
		}
		return true
	})
}
