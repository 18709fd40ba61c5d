package wording

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const RecoversOnlyDeletedNode Fixed = "berth does not recover this replica by itself: it does so only when the volume is a node's own " +
	"disk, and that Node object has been deleted."
const PolicyNotPassedOn Fixed = "KubeBlocks 0.9.1 does not pass on an edited schedulingPolicy, and 0.9.2 does. On a later release, see " +
	"the Cluster's conditions."
const TolerationNeedsNewPod Fixed = "KubeBlocks does not pass a toleration on to a Pending pod, so after the patch berth replaces the " +
	"pod, or you delete it."
const NarrowingIsNoHelp Fixed = "Narrowing the rule to each shard would not help now: a running pod keeps its rule until KubeBlocks " +
	"restarts it, which it does not while another replica of that shard is unavailable."
const WaitIsCircular Fixed = "The wait is circular, and no other node would help. Leave the volume's binding and the finalizers alone, " +
	"and upgrade KubeBlocks."
const NarrowToShard Fixed = "To keep only each shard's own pods apart, select an empty " + store.LabelComponent +
	", which KubeBlocks 1.0.2 and later fill in for each shard. The edit restarts the pods. Any of them, even of a healthy shard, may then " +
	"wait five minutes for the scheduler to try it again."
const AskWhyNoPrimary Fixed = "Ask the database engine why it has elected none. If it is meant to follow a primary elsewhere, nothing is " +
	"wrong."

type RequestAwaitsPod struct{ Request string }

func (f RequestAwaitsPod) String() string {
	return fmt.Sprintf("OpsRequest %s waits for this pod.", f.Request)
}

type RuleInCluster struct {
	Cluster *store.Cluster
	Path    string
}

func (f RuleInCluster) String() string {
	return fmt.Sprintf("The rule is in Cluster %s, at %s.", f.Cluster.Name, f.Path)
}

type PolicyNotApplied struct {
	Pod       *store.Pod
	Cluster   *store.Cluster
	Component *store.Component
}

func (f PolicyNotApplied) String() string {
	return fmt.Sprintf("Pod %s cannot be scheduled under a node selector that Cluster %s no longer has, because the edit has not reached "+
		"Component %s.", f.Pod.Name, f.Cluster.Name, f.Component.Name)
}

type TooFewDomains struct {
	Pods, Domains int
	TopologyKey   string
}

func (f TooFewDomains) String() string {
	places := model.Count(f.Domains, "value") + " of " + f.TopologyKey
	if f.TopologyKey == corev1.LabelHostname {
		places = model.Count(f.Domains, "node")
	}
	return fmt.Sprintf("The rule keeps %d pods apart, and they can use only %s.", f.Pods, places)
}

type PopulatorDeadlock struct {
	Pod              *store.Pod
	Claim, Temporary *store.Claim
}

func (f PopulatorDeadlock) String() string {
	return fmt.Sprintf("Pod %s waits for the claim %s, but the volume populator keeps the filled volume %s in its own claim %s until the "+
		"pod is ready.", f.Pod.Name, f.Claim.Name, f.Claim.Volume, f.Temporary.Name)
}

type AskedForByScaling struct{ Request *store.Request }

func (f AskedForByScaling) String() string {
	return fmt.Sprintf("OpsRequest %s (%s) asked for this pod.", f.Request.Name, f.Request.Phase)
}

type PatchToScaleBack struct{ Request *store.Request }

func (f PatchToScaleBack) String() string {
	return fmt.Sprintf("OpsRequest %s has ended, but its change to the Cluster remains. To go back instead, apply the patch.", f.Request.Name)
}

type CancelToScaleBack struct{ Request *store.Request }

func (f CancelToScaleBack) String() string {
	return fmt.Sprintf("To go back instead, cancel OpsRequest %s, and KubeBlocks undoes its change.", f.Request.Name)
}

type ClusterStandsStill struct {
	Cluster *store.Cluster
	For     model.Phrase
}

func (f ClusterStandsStill) String() string {
	return fmt.Sprintf("Cluster %s is still waiting for %s.", f.Cluster.Name, model.Say(f.For))
}

type ReadyWithoutPrimary struct{ Component string }

func (f ReadyWithoutPrimary) String() string {
	return fmt.Sprintf("Every pod of Component %s is Ready, but none is the primary, so it takes no writes.", f.Component)
}

type ComponentStandsStill struct {
	Name, Phase string
	For         model.Phrase
}

func (f ComponentStandsStill) String() string {
	return fmt.Sprintf("Component %s is %s, and has waited a long time for %s.", f.Name, cmp.Or(f.Phase, "not set up"), model.Say(f.For))
}
