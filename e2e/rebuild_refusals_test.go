package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

func requesting(cpus string, cluster *kb.Cluster) *kb.Cluster {
	cluster.Spec.ComponentSpecs[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpus)}
	return cluster
}

func setAllocatable(l *lab.Lab, node string, name corev1.ResourceName, amount string) {
	l.Nodes.Edit(node, func(n *corev1.Node) { n.Status.Allocatable[name] = resource.MustParse(amount) }, "status")
}

func TestRebuildHelperIsNotPlacedWhileTheVolumeMayBeNeeded(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: lab.Nodes(2)})
	runClusters(l, spreadOut("lead", 2, sim.Local), spreadOut("healed", 2, sim.Local), spreadOut("stale", 2, sim.Local),
		requesting("2", spreadOut("large", 2, sim.Local)))
	lead, healed, stale, large := l.Pods.Get("lead-db-1"), l.Pods.Get("healed-db-1"), l.Pods.Get("stale-db-1"), l.Pods.Get("large-db-1")
	setRole(l, lead.Name, "primary")
	setAllocatable(l, large.Spec.NodeName, corev1.ResourceCPU, "1") // The helper requests nothing, and still fits.
	heal := l.Crash(healed)
	unforced := whereTheyAre(healed)
	unforced.Spec.Force = false
	helpers := startStuckRebuilds(t, l, whereTheyAre(lead), unforced, whereTheyAre(stale), lab.InPlace("large", "large", large.Name, ""))
	heal()
	waitReadyOn(l, healed.Name, healed.Spec.NodeName)

	b := l.StartBerth("--stale-after", "1s")

	waitWarning(t, l, "OpsRequest/lead", "HoldsPrimaryRole", lead.Name)
	waitWarning(t, l, "OpsRequest/healed", "InstanceHealthy", healed.Name)
	waitWarning(t, l, "OpsRequest/large", "DatabaseWouldNotFit", large.Spec.NodeName)
	approval := waitWarning(t, l, "OpsRequest/stale", "NeedsApproval")
	requireAllStuck(t, l, helpers...)
	require.Empty(t, written(b))

	t.Log("approval lifts its own refusal and no other")
	for _, request := range []string{"lead", "healed", "large"} {
		l.Ops.Annotate(request, "berth/approve", "true")
	}
	followAdvice(t, l, approval)
	l.WaitSucceed("stale")
	assertRebuiltOn(t, l, stale, stale.Spec.NodeName)
	l.Settle()
	require.Equal(t, []string{helpers[2].Name}, targetsOf(b, "create pods/binding"))

	t.Log("each of the others goes on once its reason is gone")
	setRole(l, lead.Name, "secondary")
	l.Machines.MakeUnready(sim.Only(healed))
	setAllocatable(l, large.Spec.NodeName, corev1.ResourceCPU, "2")
	for _, old := range []*corev1.Pod{lead, healed, large} {
		l.WaitSucceed(old.Labels[kb.LabelInstance])
		assertRebuiltOn(t, l, old, old.Spec.NodeName)
	}
}

func TestRebuildOntoAnUnfitTargetIsWarnedOfWithTheNodesThatFit(t *testing.T) {
	t.Parallel()
	var nodes []*corev1.Node
	for _, name := range []string{"home", "cordoned", "tainted", "full"} {
		nodes = append(nodes, sim.Node(name, "zone-1"))
	}
	l := lab.New(t, lab.Options{Nodes: append(nodes, sim.Node("far", "zone-2"))})
	class := sim.StorageClass(sim.Zonal)
	class.Name = "zone-1-only"
	class.AllowedTopologies = []corev1.TopologySelectorTerm{{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{
		{Key: corev1.LabelTopologyZone, Values: []string{"zone-1"}},
	}}}
	l.StorageClasses.Create(class)
	cordon(l, "cordoned")
	dedicate(l, "others", "tainted")
	l.Occupy("full", "8")
	obstacles := map[string]string{
		"missing":  "does not exist",
		"cordoned": "is cordoned",
		"tainted":  "dedicated",
		"full":     "cpu",
		"far":      class.Name,
	}
	var clusters []*kb.Cluster
	for target := range obstacles {
		clusters = append(clusters, requesting("100m", lab.Database(target, 2, class.Name, nil)))
	}
	runClusters(l, clusters...)
	b := l.StartBerth()

	for target := range obstacles {
		if target == "full" { // In place, its helper would fit, and KubeBlocks would give up the volume.
			l.Ops.Create(lab.ScaleOut(target, target, target+"-db-1", target))
		} else {
			l.Ops.Create(lab.InPlace(target, target, target+"-db-1", target))
		}
	}

	for target, obstacle := range obstacles {
		waitWarning(t, l, "OpsRequest/"+target, "TargetUnfit", obstacle, "would fit home.")
	}
	requireNoWrites(t, l, b)
	for target := range obstacles {
		require.Equal(t, kb.Running, l.Ops.Phase(target))
	}

	followExplanation(t, l, "opsrequest/cordoned", "TargetUnfit")

	l.WaitSucceed("cordoned")
	assert.Equal(t, "cordoned", l.NodeOf("cordoned-db-1"))
}
