package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/store"
)

// seatGuests works out how the nodes of this world differ from the stored ones.
func (p *probe) seatGuests() {
	shift := func(node string, pod *store.Pod, sign int64) {
		if p.shifts == nil {
			p.shifts = map[string]store.Load{}
		}
		p.shifts[node] = p.shifts[node].With(pod, sign)
	}
	welcome := func(pod *store.Pod) {
		if node, _ := seat(pod); node != "" {
			p.guests = appendAt(p.guests, node, pod)
			shift(node, pod, +1)
		}
	}
	for _, e := range p.edits {
		if node, replaced := p.seatedBeneath(e.name); replaced != nil {
			shift(node, replaced, -1)
		}
		if e.pod != nil {
			welcome(e.pod)
		}
	}
	for pod := range p.snap.NominatedPods() {
		if !p.replaced(pod) {
			welcome(pod)
		}
	}
}

// loadOf returns a node's load in this world, given the stored one or nil.
func (p *probe) loadOf(node string, stored *store.Load) store.Load {
	var load store.Load
	if stored != nil {
		load = *stored
	}
	for _, shifts := range [...]map[string]store.Load{p.settled.shifts, p.shifts} {
		if shift, shifted := shifts[node]; shifted {
			load.Pods += shift.Pods
			load.Mounts += shift.Mounts
			load.Requested = load.Requested.Plus(shift.Requested, 1)
		}
	}
	return load
}

// holders appends the pods that may hold a port or a claim on a node.
func (p *probe) holders(node string, pods []*store.Pod) []*store.Pod {
	for pod := range p.snap.PodsHolding(node) {
		if !p.replaced(pod) {
			pods = append(pods, pod)
		}
	}
	return append(p.unedited(pods, p.settled.guests[node]), p.guests[node]...)
}

// headroom must follow judge for the same node.
func (p *probe) headroom(node *store.Node) float64 {
	left := func(has, used int64) float64 {
		if has <= 0 {
			return 0
		}
		return min(1, max(0, float64(has-used)/float64(has)))
	}
	wants, used := p.pod.Spec.Requests, p.load.Requested
	return min(
		left(node.Allocatable.CPU, used.CPU+wants.CPU),
		left(node.Allocatable.Memory, used.Memory+wants.Memory),
		left(node.MaxPods, p.load.Pods+1))
}

func (p *probe) filterResources() {
	wants := p.pod.Spec.Requests
	p.need(corev1.ResourcePods, 1, func(node *store.Node) int64 { return node.MaxPods - p.load.Pods })
	p.need(corev1.ResourceCPU, wants.CPU, func(node *store.Node) int64 { return node.Allocatable.CPU - p.load.Requested.CPU })
	p.need(corev1.ResourceMemory, wants.Memory, func(node *store.Node) int64 { return node.Allocatable.Memory - p.load.Requested.Memory })
	p.need(corev1.ResourceEphemeralStorage, wants.Storage, func(node *store.Node) int64 {
		return node.Allocatable.Storage - p.load.Requested.Storage
	})
	for _, other := range slices.Sorted(maps.Keys(wants.Other)) {
		p.need(other, wants.Other[other], func(node *store.Node) int64 { return node.Allocatable.Other[other] - p.load.Requested.Other[other] })
	}
}

// need blocks the nodes with less than an amount free. A pod that asks for none fits even an overcommitted node.
func (p *probe) need(what corev1.ResourceName, amount int64, freeOn func(*store.Node) int64) {
	if amount <= 0 {
		return
	}
	var summary, needs string
	var shorts map[int64]string
	p.filters = append(p.filters, func(node *store.Node, found []Blocker) []Blocker {
		free := freeOn(node)
		if amount <= free {
			return found
		}
		if summary == "" {
			summary, needs = "has too little free "+string(what), string(what)+": needs "+quantity(what, amount)+", "
			shorts = map[int64]string{}
			if what == corev1.ResourcePods {
				summary = "has no free pod slot"
			}
		}
		if shorts[free] == "" {
			shorts[free] = needs + quantity(what, max(0, free)) + " free"
		}
		return append(found, Blocker{Reason: Insufficient, Summary: summary, Short: shorts[free]})
	})
}

func quantity(what corev1.ResourceName, amount int64) string {
	switch {
	case what == corev1.ResourceCPU:
		return resource.NewMilliQuantity(amount, resource.DecimalSI).String()
	case what == corev1.ResourceMemory, what == corev1.ResourceEphemeralStorage, what == corev1.ResourceStorage,
		strings.HasPrefix(string(what), corev1.ResourceHugePagesPrefix):
		return resource.NewQuantity(amount, resource.BinarySI).String()
	}
	return strconv.FormatInt(amount, 10)
}

func (p *probe) filterHostPorts() {
	ports := p.pod.Spec.HostPorts
	if len(ports) == 0 {
		return
	}
	summaries := make([]string, len(ports))
	for i, port := range ports {
		summaries[i] = fmt.Sprintf("has the host port %d/%s in use", port.Port, protocol(port))
		if port.Port == store.AllocatedPorts {
			summaries[i] = "has the component's host ports in use"
		}
	}
	var holders []*store.Pod
	p.filters = append(p.filters, func(node *store.Node, found []Blocker) []Blocker {
		holders = p.holders(node.Name, holders[:0])
		for i, wanted := range ports {
			var users []*store.Pod
			for _, pod := range holders {
				if slices.ContainsFunc(pod.Spec.HostPorts, func(held store.HostPort) bool { return clash(wanted, held) }) {
					users = append(users, pod)
				}
			}
			if len(users) > 0 {
				found = append(found, Blocker{Reason: HostPort, Summary: summaries[i], Pods: sortPods(users)})
			}
		}
		return found
	})
}

func clash(a, b store.HostPort) bool {
	return a.Port > 0 && a.Port == b.Port && protocol(a) == protocol(b) && (a.IP == b.IP || onEveryAddress(a) || onEveryAddress(b))
}

func protocol(port store.HostPort) corev1.Protocol { return cmp.Or(port.Protocol, corev1.ProtocolTCP) }

func onEveryAddress(port store.HostPort) bool { return port.IP == "" || port.IP == "0.0.0.0" }
