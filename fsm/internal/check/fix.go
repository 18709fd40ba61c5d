package check

import (
	"cmp"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/outage"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Fix is what to do about a weakness.
type Fix struct {
	Advice string `json:"advice,omitempty"`
	// Proven is whether the advice has been tried on the snapshot, and ends the weakness.
	Proven bool `json:"proven,omitempty"`
	// Commands are quoted for a shell, and go in this order.
	Commands []string `json:"commands,omitempty"`
	// Rule is a required term of pod anti-affinity to add, as JSON.
	Rule json.RawMessage `json:"rule,omitempty"`
}

func advised(advice model.Phrase, commands ...model.Command) Fix {
	fix := Fix{Advice: advice.String()}
	for _, command := range commands {
		fix.Commands = append(fix.Commands, command.String())
	}
	return fix
}

func unproven(why model.Phrase) Fix { return advised(wording.NoProvenFix{Why: why}) }

func seeExplain(cluster *store.Cluster) Fix {
	command := model.Command{"berth", "explain", "cluster/" + cluster.Name, "--namespace=" + cluster.Namespace}
	return advised(wording.BringUpReplicasFirst, command)
}

// replicasNeeded is the fewest that can outlive the loss of one.
func replicasNeeded(g outage.Group) int {
	if g.Votes {
		return 3
	}
	return 2
}

func (s survey) fix(cluster *store.Cluster, o outage.Impact, scope outage.FailureDomain) Fix {
	g := o.Group
	hit := lists.Filter(g.Members, o.Failure.Hits)
	switch {
	case o.Verdict == outage.CannotTell:
		return advised(wording.AnnotateIfReadyHoldsData)
	case !slices.ContainsFunc(g.Members, func(m outage.Member) bool { return m.Pod != nil }):
		return unproven(wording.NothingToMoveOrCopy)
	case slices.ContainsFunc(g.Members, func(m outage.Member) bool { return !m.Copy }):
		return seeExplain(cluster)
	case slices.ContainsFunc(hit, func(m outage.Member) bool { return m.Untied }):
		return unproven(wording.NoVolumeKeepsData)
	case g.Votes && len(hit) == 1 && len(g.Members) >= replicasNeeded(g):
		return unproven(wording.TooFewVoters)
	case scope == outage.Zone && len(s.zones) < replicasNeeded(g) && o.Verdict == outage.LosesMajority:
		return unproven(wording.NeedsThreeZones)
	case len(hit) > 1 && lists.Every(hit, onOwnDisk):
		return s.spread(g, scope)
	case len(hit) > 1 && scope == outage.Zone && o.Failure.TakesData(hit[0]):
		return unproven(wording.VolumesStayInZone)
	}
	return s.reshape(cluster, g, scope)
}

// spread asks the planner for moves, each of which leaves the replicas further apart, until the group outlives any one failure.
func (s survey) spread(g outage.Group, scope outage.FailureDomain) Fix {
	var fix Fix
	var moves wording.MovesApart
	planner := s.planner
	for worst := g.Worst(scope); len(worst) > 0 && worst[0].Verdict != outage.CannotTell; worst = g.Worst(scope) {
		next, plan, why := s.moveApart(planner, worst[0], scope)
		if plan == nil {
			obstacle := cmp.Or[model.Phrase](why, wording.NeedsMorePlaces{Domain: string(scope)})
			if len(moves) == 0 {
				return unproven(obstacle)
			}
			fix.Advice = model.Phrases{moves, wording.LossStillTakes{Loss: worst[0].Failure, Takes: worst[0].Takes()}, obstacle}.String()
			return fix
		}
		planner, g = next, g.Moved(plan.Pod.Name, plan.Target)
		moves = append(moves, wording.MoveOnto{Pod: plan.Pod, Target: plan.Target})
		fix.Commands = append(fix.Commands, relocate.Command(plan.Pod, "").String())
	}
	fix.Advice, fix.Proven = moves.String(), true
	return fix
}

// moveApart plans the move of one replica out of a failure's reach, a standby if it can. Otherwise it may say why not.
func (s survey) moveApart(planner *relocate.Planner, o outage.Impact, scope outage.FailureDomain,
) (*relocate.Planner, *relocate.MovePlan, model.Phrase) {
	crowd, counts := lists.Filter(o.Group.Members, o.Failure.Hits), map[string]int{}
	for _, m := range o.Group.Members {
		counts[scope.PlaceOf(m)]++
	}
	helps := func(place string) bool { return place != "" && counts[place]+1 < len(crowd) }
	if len(crowd) < 2 || scope == outage.Zone && !slices.ContainsFunc(s.zones, helps) {
		return nil, nil, nil
	}
	isPrimary := func(m outage.Member) bool { return kubeblocks.ReplicasOf(s.view, m.Pod).IsPrimary() }
	isStandby := func(m outage.Member) bool { return !isPrimary(m) }
	crowd = lists.Filter(crowd, func(m outage.Member) bool { return m.Pod != nil && m.Pod.Node == m.Node && onOwnDisk(m) })
	var why model.Phrase
	for _, m := range slices.Concat(lists.Filter(crowd, isStandby), lists.Filter(crowd, isPrimary)) {
		next := planner.Trial()
		switch plan, refusal := next.Plan(relocate.Wish{Pod: m.Pod, From: m.Disk}); {
		case refusal != nil:
			why = cmp.Or[model.Phrase](why, wording.WouldHaveToMove{Replica: m.Name, Why: diagnose.WhyItStays(s.view, m.Pod, refusal)})
		case helps(scope.PlaceOf(outage.Member{Node: plan.Target.Name, Zone: outage.ZoneOf(plan.Target)})):
			return next, plan, nil
		default:
			why = cmp.Or[model.Phrase](why, wording.NoEmptierPlace{Domain: string(scope), Replica: m.Name})
		}
	}
	return nil, nil, why
}

// reshape tries the Cluster with enough replicas, and with a rule that keeps them apart, as `berth check -f` would.
func (s survey) reshape(cluster *store.Cluster, g outage.Group, scope outage.FailureDomain) Fix {
	if g.Component == nil || len(g.Component.Templates) > 0 || kubeblocks.PartNamed(cluster, g.Component.Part()).Spec == nil {
		return unproven(wording.SpecNotChangeable)
	}
	pod, part := g.Members[0].Pod, kubeblocks.PartNamed(cluster, g.Component.Part())
	edited, fix := new(*cluster), Fix{}
	change := wording.Reshape{Part: part.Name}
	if wanted := int32(replicasNeeded(g)); part.Replicas < wanted {
		if engine := copies.GroupOf(s.view, g.Namespace, g.Name).Engine; !g.Replicated || engine.Name != "" && engine.Refusal != nil {
			return unproven(wording.NewReplicaMayNotCopy)
		}
		edited.Parts = slices.Clone(cluster.Parts)
		edited.Parts[slices.IndexFunc(cluster.Parts, func(p store.Part) bool { return p.Name == part.Name })].Replicas = wanted
		change.Replicas = wanted
	}
	term := ruleFor(g, part, scope)
	if !slices.ContainsFunc(pod.Spec.Repulsions(), func(has corev1.PodAffinityTerm) bool {
		return (has.TopologyKey == term.TopologyKey || has.TopologyKey == corev1.LabelTopologyZone) && s.view.World().Selects(pod, &has, pod)
	}) {
		source := kubeblocks.PolicyTakenBy(cluster, g.Component, "")
		change.AddRule, change.RepeatPolicy = true, source != nil && source.Part == ""
		edited.Policies = withRule(cluster, g.Component, part, term)
		fix.Rule, _ = json.Marshal(term) // it holds only strings
	}
	if change.Replicas == 0 && !change.AddRule {
		return unproven(wording.RuleNotFollowed)
	}
	f := Forecast{Ending: EndsWell}
	if s.cluster(&f, edited, submission{}); f.Ending != EndsWell {
		return unproven(wording.ReshapeNotProven{Replicas: max(replicasNeeded(g), int(part.Replicas)), Domain: string(scope),
			Why: model.Verbatim(f.Findings[0].Cause)})
	}
	fix.Advice, fix.Proven = change.String(), true
	return fix
}

func ruleFor(g outage.Group, part store.Part, scope outage.FailureDomain) corev1.PodAffinityTerm {
	labels := map[string]string{store.LabelCluster: g.Cluster, store.LabelComponent: part.Name, store.LabelManagedBy: "kubeblocks"}
	if part.Shards > 0 {
		labels[store.LabelComponent] = "" // KubeBlocks fills in each shard's name
	}
	term := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: labels}}
	if scope == outage.Zone {
		term.TopologyKey = corev1.LabelTopologyZone
	}
	return term
}

func withRule(cluster *store.Cluster, component *store.Component, part store.Part, term corev1.PodAffinityTerm) []store.PlacedPolicy {
	own := store.PlacedPolicy{Place: store.Place{Part: part.Name}, Path: part.Path + "/schedulingPolicy"}
	if source := kubeblocks.PolicyTakenBy(cluster, component, ""); source != nil {
		own.Policy = source.Policy
	}
	affinity := cmp.Or(own.Policy.Affinity.DeepCopy(), new(corev1.Affinity))
	affinity.PodAntiAffinity = cmp.Or(affinity.PodAntiAffinity, new(corev1.PodAntiAffinity))
	affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution = append(slices.Clip(own.Policy.Repulsions()), term)
	own.Policy.Affinity = affinity
	return append(lists.Filter(cluster.Policies, func(other store.PlacedPolicy) bool { return other.Place != own.Place }), own)
}
