package placement_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/store"
)

func TestNodeChoice(t *testing.T) {
	cases{
		"no constraint":             {nil, pod("p"), "ok ok ok"},
		"its own node is ignored":   {nil, pod("p", on("a1")), "ok ok ok"},
		"node name":                 {nil, pod("p", func(p *store.Pod) { p.Spec.NodeName = "a2" }), "NodeSelector ok NodeSelector"},
		"node selector":             {nil, pod("p", selecting(zone+"=a")), "ok ok NodeSelector"},
		"affinity by label":         {nil, pod("p", requiring(nodesWhere(zone, "NotIn", "a"))), "NodeSelector NodeSelector ok"},
		"affinity by name":          {nil, pod("p", requiring(nodesWhere("metadata.name", "In", "a1"))), "ok NodeSelector NodeSelector"},
		"affinity without terms":    {nil, pod("p", requiring(&corev1.NodeSelector{})), thrice("NodeSelector")},
		"only a preferred affinity": {nil, pod("p", requiring(nil)), "ok ok ok"},
		"unknown operator":          {nil, pod("p", requiring(nodesWhere(zone, "Near", "a"))), thrice("Unmodelled")},
		"unmodelled field":          {nil, pod("p", func(p *store.Pod) { p.Spec.Unmodelled = []string{"resourceClaims"} }), thrice("Unmodelled")},
		"not Ready":                 {facts{node("a2", func(n *store.Node) { n.Ready = false })}, pod("p"), "ok NodeNotReady ok"},
	}.run(t)
}

func TestTaintsAndCordons(t *testing.T) {
	taints := facts{
		node("a1", tainted("pool", "db", "NoSchedule")),
		node("a2", tainted("pool", "web", "NoExecute")),
		node("b1", tainted("pool", "db", "PreferNoSchedule")),
	}
	cordon := func(n *store.Node) { n.Cordoned = true }
	cordons := facts{node("a1", cordon), node("a2", cordon, tainted(corev1.TaintNodeUnschedulable, "", "NoSchedule"))}
	cases{
		"untolerated":         {taints, pod("p"), "Taint Taint ok"},
		"tolerated by value":  {taints, pod("p", tolerating(corev1.Toleration{Key: "pool", Value: "db"})), "ok Taint ok"},
		"tolerated by effect": {taints, pod("p", tolerating(corev1.Toleration{Operator: "Exists", Effect: "NoExecute"})), "Taint ok ok"},
		"comparison operator": {nil, pod("p", tolerating(corev1.Toleration{Key: "sla", Operator: "Gt", Value: "9"})), thrice("Unmodelled")},
		"a cordon, said once": {cordons, pod("p"), "NodeCordoned NodeCordoned ok"},
		"a tolerated cordon": {
			cordons,
			pod("p", tolerating(corev1.Toleration{Key: corev1.TaintNodeUnschedulable, Operator: "Exists"})),
			"ok ok ok",
		},
	}.run(t)
}

func TestResources(t *testing.T) {
	const short = "InsufficientResources"
	gpus := func(n int64) store.Resources {
		return store.Resources{Other: map[corev1.ResourceName]int64{"example.com/gpu": n}}
	}
	twoGPUs := func(n *store.Node) { n.Allocatable.Other = gpus(2).Other }
	oneSlot := func(n *store.Node) { n.MaxPods = 1 }
	cases{
		"an exact fit and one short": {
			facts{pod("x", on("a1"), cpu(3000)), pod("y", on("a2"), cpu(3001))},
			pod("p", cpu(1000)),
			"ok " + short + " ok",
		},
		"memory": {
			facts{pod("x", on("b1"), asking(store.Resources{Memory: 1}))},
			pod("p", asking(store.Resources{Memory: 8 * gi})),
			"ok ok " + short,
		},
		"ephemeral storage": {nil, pod("p", asking(store.Resources{Storage: 11 * gi})), thrice(short)},
		"extended": {
			facts{node("a1", twoGPUs), node("a2", twoGPUs), pod("x", on("a2"), asking(gpus(1)))},
			pod("p", asking(gpus(2))),
			"ok " + short + " " + short,
		},
		"pod slots":                {facts{node("a1", oneSlot), node("a2", oneSlot), pod("x", on("a1"))}, pod("p"), short + " ok ok"},
		"overcommitted, not asked": {facts{pod("x", on("a1"), cpu(9000))}, pod("p"), "ok ok ok"},
		"terminating, not finished": {
			facts{pod("x", on("a1"), cpu(4000), terminating), pod("y", on("a2"), cpu(4000), finished)},
			pod("p", cpu(1)),
			short + " ok ok",
		},
		"a nominated pod":     {facts{pod("other/x", nominated("a2"), cpu(4000))}, pod("p", cpu(1)), "ok " + short + " ok"},
		"its own former self": {facts{pod("p", on("a1"), cpu(4000))}, pod("p", cpu(4000)), "ok ok ok"},
		"its own nomination":  {facts{pod("p", nominated("a1"), cpu(4000))}, pod("p", cpu(4000)), "ok ok ok"},
	}.run(t)
}

func TestHeadroomIsTheScarcestShareLeft(t *testing.T) {
	w := world(pod("x", on("a1"), cpu(2000)), pod("y", on("a2"), asking(store.Resources{Memory: 9 * gi})))
	assert.Equal(t, 0.25, w.Check(pod("p", cpu(1000)), "a1").Headroom)
	assert.Equal(t, 0.0, w.Check(pod("p"), "a2").Headroom)
	assert.Equal(t, 0.9, w.Check(pod("p"), "b1").Headroom)
}

func TestHostPorts(t *testing.T) {
	held := facts{
		pod("other/x", on("a1"), port("", "", 80)),
		pod("y", on("a2"), port("10.0.0.1", "TCP", 80)),
		pod("z", on("b1"), port("0.0.0.0", "UDP", 80)),
	}
	cases{
		"every address":       {held, pod("p", port("0.0.0.0", "TCP", 80)), "HostPort HostPort ok"},
		"the same address":    {held, pod("p", port("10.0.0.1", "", 80)), "HostPort HostPort ok"},
		"another address":     {held, pod("p", port("10.0.0.2", "TCP", 80)), "HostPort ok ok"},
		"another protocol":    {held, pod("p", port("10.0.0.2", "UDP", 80)), "ok ok HostPort"},
		"another port":        {held, pod("p", port("", "TCP", 81)), "ok ok ok"},
		"its own former self": {held, pod("y", port("", "TCP", 80)), "HostPort ok ok"},
		"a nominated pod":     {facts{pod("x", nominated("b1"), port("", "", 80))}, pod("p", port("", "", 80)), "ok ok HostPort"},
	}.run(t)
}
