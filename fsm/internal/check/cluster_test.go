package check_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/internal/check"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

func newCluster(replicas int32, change func(*world, *store.Cluster)) func(*world) store.Fact {
	return func(w *world) store.Fact {
		cluster := manifest("orders", replicas, "local", apartFrom("orders"))
		change(w, cluster)
		return cluster
	}
}

func asItIs(*world, *store.Cluster) {}

func TestANewCluster(t *testing.T) {
	run(t, map[string]scenario{
		"a node for each replica": {3, newCluster(3, asItIs), check.EndsWell, nil},
		"one node too few": {2, newCluster(3, asItIs), check.Sticks,
			[]string{"would be left with no node", "a new node like n1", "autoscaler"}},
		"the sidecar takes the last room": {2, newCluster(2, func(w *world, _ *store.Cluster) { w.hog("n2", 2800) }), check.Sticks,
			[]string{"too little free cpu"}},
		"host ports keep replicas apart": {2, newCluster(3, func(w *world, c *store.Cluster) {
			c.Policies, c.Parts[0].Spec.HostNetwork = nil, true
			get[*store.ComponentDefinition](w, "engine").AllocatesPorts = true
		}), check.Sticks, []string{"host ports in use"}},
		"a small template may take the only large node": {2, newCluster(2, func(w *world, c *store.Cluster) {
			w.hog("n2", 2000)
			c.Parts[0].Spec.Templates = []store.InstanceTemplate{{Name: "large", Replicas: 1, Requests: &store.Resources{CPU: 3000}}}
		}), check.Sticks, []string{"orders-db-large-0 could be left"}},
		"a rule selects a label that the definition gives": {2, newCluster(3, func(w *world, c *store.Cluster) {
			get[*store.ComponentDefinition](w, "engine").PodLabels = store.LabelsOf(map[string]string{"tier": "db"})
			c.Policies[0].Policy.Repulsions()[0].LabelSelector.MatchLabels = map[string]string{"tier": "db"}
		}), check.Sticks, []string{"tier=db"}},
		"shards count too": {3, newCluster(2, func(_ *world, c *store.Cluster) { c.Parts[0].Shards = 2 }), check.Sticks, nil},
		"shards that keep only their own pods apart": {3, newCluster(2, func(_ *world, c *store.Cluster) {
			c.Policies, c.Parts[0].Shards, c.Parts[0].Spec.ShardsApart = nil, 2, true
		}), check.EndsWell, nil},
		"no such class": {3, newCluster(1, func(_ *world, c *store.Cluster) { c.Parts[0].Spec.Claims[0].Class = "fast" }), check.Sticks,
			[]string{"StorageClass fast does not exist"}},
		"no such definition": {3, newCluster(1, func(_ *world, c *store.Cluster) { c.Parts[0].Spec.Definition = "mysql" }), check.Sticks,
			[]string{"No ComponentDefinition matches mysql"}},
		"more replicas than the definition allows": {12, newCluster(10, asItIs), check.Sticks, []string{"allows from 1 to 9"}},
		"a component of the topology is left out": {3, newCluster(1, func(w *world, c *store.Cluster) {
			parts := []store.TopologyPart{{Name: "db", Definition: "engine"}, {Name: "sentinel", Definition: "engine"}}
			w.add(&store.ClusterDefinition{Meta: meta("", "pair"), Topologies: []store.Topology{{Name: "both", Parts: parts}}})
			c.Definition = "pair"
		}), check.Sticks, []string{"sentinel"}},
		"definitions out of view": {3, newCluster(1, func(w *world, _ *store.Cluster) { remove[*store.ComponentDefinition](w, "engine") }),
			check.CannotTell, []string{"sees no ComponentDefinition"}},
		"another cluster's pods stand in for the definition": {3, newCluster(2, func(w *world, _ *store.Cluster) {
			remove[*store.ComponentDefinition](w, "engine")
			w.running("other", "local", "n1")
			w.hog("n1", 1300)
			w.hog("n2", 2800)
		}), check.Sticks, []string{"too little free cpu"}},
		"volumes may not be listed": {3, newCluster(1, func(w *world, _ *store.Cluster) { w.gaps.Forbidden = []store.Kind{store.KindVolume} }),
			check.CannotTell, []string{"PersistentVolume"}},
		"a dump without classes": {3, newCluster(1, func(w *world, _ *store.Cluster) {
			remove[*store.StorageClass](w, "local")
			w.gaps.Unlisted = []store.Kind{store.KindStorageClass}
		}), check.CannotTell, []string{"StorageClass"}},
		"another scheduler": {3, newCluster(1, func(_ *world, c *store.Cluster) { c.Policies[0].Policy.SchedulerName = "volcano" }),
			check.CannotTell, []string{"volcano"}},
		"two billion replicas": {3, newCluster(1<<31-1, asItIs), check.CannotTell, []string{"more than 500 pods"}},
	})
}

// restoring has a source on n1 and n2, and a repository on a node's disk or, with "", off the cluster.
func restoring(repository, class string, change func(*world, *store.Cluster)) func(*world) store.Fact {
	return func(w *world) store.Fact {
		cluster := restoreOf(w.backUp(w.running("orders", "local", "n1", "n2"), repository), class)
		change(w, cluster)
		return cluster
	}
}

func ownRule(_ *world, c *store.Cluster) { c.Policies[0].Policy = apartFrom("copy") }

func TestARestore(t *testing.T) {
	run(t, map[string]scenario{
		"rules that name the cluster itself":  {2, restoring("", "local", ownRule), check.EndsWell, nil},
		"an inherited rule blocks every node": {2, restoring("", "local", asItIs), check.NeedsDaemon, []string{"name orders", "--fix"}},
		"an inherited rule leaves one node": {3, restoring("", "local", asItIs), check.EndsTogether,
			[]string{"would share the node n3", "--fix"}},
		"an inherited rule leaves two nodes":   {4, restoring("", "local", asItIs), check.EndsTogether, []string{"could share"}},
		"a local repository and network disks": {2, restoring("n1", "network", ownRule), check.NeedsDaemon, []string{"Serial"}},
		"a local repository and local volumes": {2, restoring("n1", "local", ownRule), check.Sticks,
			[]string{"made for n1", "every node can mount"}},
		"renaming would strand the new volumes": {2, restoring("n1", "local", asItIs), check.Sticks, []string{"Renaming them is not enough"}},
		"one after another": {2, restoring("n1", "network", func(w *world, c *store.Cluster) {
			ownRule(w, c)
			c.RestoringSerially = []string{"db"}
		}), check.EndsWell, nil},
		"no rule, and every volume on the repository's node": {3, restoring("n3", "local", func(_ *world, c *store.Cluster) { c.Policies = nil }),
			check.EndsTogether, []string{"would all run on n3"}},
		"the daemon does not rename once a pod has a node": {3, restoring("", "network", func(w *world, _ *store.Cluster) { w.hog("n3", 2000) }),
			check.Sticks, []string{"With its own name in them, every pod gets a node"}},
		"the repair is switched off": {2, restoring("", "local",
			func(w *world, _ *store.Cluster) { w.settings.Disabled = []model.Repair{model.Rewrite} }),
			check.Sticks, []string{"switched off"}},
		"the Cluster is to be ignored": {2, restoring("", "local", func(_ *world, c *store.Cluster) { c.Ignored = true }),
			check.Sticks, []string{"berth/ignore"}},
		"no such Backup": {2, restoring("", "local", func(w *world, _ *store.Cluster) { remove[*store.Backup](w, "orders-nightly") }),
			check.Sticks, []string{"Backup shop/orders-nightly does not exist"}},
		"the repository has failed": {2, restoring("", "local",
			func(w *world, _ *store.Cluster) { get[*store.BackupRepo](w, "repo").Phase = "Failed" }),
			check.Sticks, []string{"not Ready"}},
		"the annotation names another component": {2, restoring("", "local", func(_ *world, c *store.Cluster) { c.Parts[0].Name = "pg" }),
			check.Fails, []string{"start empty"}},
		"the volume has another name": {2, restoring("", "local", func(_ *world, c *store.Cluster) { c.Parts[0].Spec.Claims[0].Name = "disk" }),
			check.Fails, []string{"start empty"}},
		"the class has made no volume yet": {2, restoring("n1", "network", func(w *world, c *store.Cluster) {
			ownRule(w, c)
			remove[*store.Volume](w, "sample-network")
		}), check.CannotTell, []string{"made no volume yet"}},
		"the loading Job cannot follow the primary": {2, restoring("n1", "local", func(w *world, c *store.Cluster) {
			ownRule(w, c)
			w.add(&store.ActionSet{Meta: meta("", "files"), Loads: true, LoadsBeside: true})
		}), check.Sticks, []string{"must run on the primary's node", "n2"}},
	})
}

func TestRenamesAreProvenOrSaidNotToBe(t *testing.T) {
	rename := []model.Edit{{
		Path: "/spec/componentSpecs/0/schedulingPolicy/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/0/" +
			"labelSelector/matchLabels/app.kubernetes.io~1instance", From: "orders", To: "copy",
	}}
	w := newWorld(3)
	cluster := restoring("", "local", asItIs)(w)
	assert.Equal(t, rename, w.checker().Check(cluster).ProvenRenames())

	w = newWorld(3)
	cluster = restoring("n1", "local", asItIs)(w)
	f := w.checker().Check(cluster)
	assert.Equal(t, rename, f.Renames)
	assert.Equal(t, check.Sticks, f.Renamed)
	assert.Empty(t, f.ProvenRenames())
}

func TestApplyingAManifestAgain(t *testing.T) {
	t.Run("after a repair, it would roll a replica into Pending", func(t *testing.T) {
		w := newWorld(2)
		cluster := restoring("", "local", asItIs)(w)
		w.running("copy", "local", "n1", "n2")
		f := w.checker().Check(cluster)
		expect(t, f, check.Sticks, "KubeBlocks restarts copy-db-0 and copy-db-1", "--fix")
		assert.Len(t, f.ProvenRenames(), 1)
	})
	t.Run("no rename is offered that would strand a running replica", func(t *testing.T) {
		w := newWorld(3)
		cluster := restoring("", "local", asItIs)(w)
		w.runningUnder(apartFrom("orders"), "copy", "local", "n3", "n3")
		f := w.checker().Check(cluster)
		expect(t, f, check.EndsTogether, "share the node n3", "Renaming them is not enough")
		assert.Empty(t, f.Renames)
	})
	edit := func(change func(*world, *store.Cluster)) func(*world) store.Fact {
		return newCluster(2, func(w *world, c *store.Cluster) {
			w.running("orders", "local", "n1", "n2")
			change(w, c)
		})
	}
	run(t, map[string]scenario{
		"unchanged":    {2, edit(asItIs), check.EndsWell, []string{"No pod needs a node"}},
		"more CPU":     {2, edit(func(_ *world, c *store.Cluster) { c.Parts[0].Spec.Requests.CPU = 3500 }), check.EndsWell, []string{"restarts"}},
		"too much CPU": {3, edit(func(_ *world, c *store.Cluster) { c.Parts[0].Spec.Requests.CPU = 3600 }), check.Sticks, []string{"cpu"}},
		"a larger volume": {2, edit(func(_ *world, c *store.Cluster) { c.Parts[0].Spec.Claims[0].Bytes *= 2 }), check.Sticks,
			[]string{"does not allow expansion"}},
		"a component is renamed": {4, edit(func(_ *world, c *store.Cluster) { c.Parts[0].Name = "pg" }), check.RisksData,
			[]string{"lacks the component db"}},
	})
}

func TestASerialRestoreFillsTheTemplatesFirst(t *testing.T) {
	w := newWorld(4)
	cluster := restoring("", "local", func(_ *world, c *store.Cluster) {
		c.RestoringSerially, c.Parts[0].Spec.Templates = []string{"db"}, []store.InstanceTemplate{{Name: "t", Replicas: 1}}
	})(w)
	f := w.checker().Check(cluster)
	require.NotEmpty(t, f.Findings)
	assert.Equal(t, check.Choice{Pod: "restore-of-copy-db-t-0", Node: "n3"}, f.Findings[0].Example[0])
}

func TestItShowsWherePodsCanGo(t *testing.T) {
	w := newWorld(3)
	cluster := restoring("n3", "network", ownRule)(w)
	pods := w.checker().Check(cluster).Pods
	require.Len(t, pods, 2)
	assert.Equal(t, check.Places{Names: []string{"copy-db-0", "copy-db-1"}, Helper: true, Nodes: pods[0].Nodes}, pods[0])
	assert.Equal(t, model.NodeGroup{Summary: "fits", Count: 1, Nodes: []model.NodeNote{{Name: "n3"}}}, pods[0].Nodes[0])
	assert.Equal(t, 3, pods[1].Nodes[0].Count)
}
