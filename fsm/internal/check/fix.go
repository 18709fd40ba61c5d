package check

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/outage"
	"github.com/berth/berth/fsm/internal/relocate"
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

func unproven(why string, args ...any) Fix {
	return Fix{Advice: "berth has no proven fix. " + fmt.Sprintf(why, args...)}
}

func seeExplain(cluster *store.Cluster) Fix {
	command := model.Command{"berth", "explain", "cluster/" + cluster.Name, "--namespace=" + cluster.Namespace}
	return Fix{Advice: "First bring up the replicas that are down.", Commands: []string{command.String()}}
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
		return Fix{Advice: fmt.Sprintf("If you know that each Ready replica holds all of the data, annotate its ComponentDefinition %s=true.",
			store.AnnotationReadyHoldsData)}
	case !slices.ContainsFunc(g.Members, func(m outage.Member) bool { return m.Pod != nil }):
		return unproven("It has no pod, so nothing of it can be moved or copied.")
	case slices.ContainsFunc(g.Members, func(m outage.Member) bool { return !m.Copy }):
		return seeExplain(cluster)
	case slices.ContainsFunc(hit, func(m outage.Member) bool { return m.Untied }):
		return unproven("Its data is in no volume that keeps it with its pod. Restore a Backup into a Cluster that has such volumes.")
	case g.Votes && len(hit) == 1 && len(g.Members) >= replicasNeeded(g):
		return unproven("It has too few voters to lose one. Give more of its replicas a vote.")
	case scope == outage.Zone && len(s.zones) < replicasNeeded(g) && o.Verdict == outage.LosesMajority:
		return unproven("A majority outlives the loss of any one zone only with nodes in three.")
	case len(hit) > 1 && lists.Every(hit, onOwnDisk):
		return s.spread(g, scope)
	case len(hit) > 1 && scope == outage.Zone && o.Failure.TakesData(hit[0]):
		return unproven("Its volumes cannot leave their zone, and `berth move` replaces only a node's own disks. " +
			"Restore a Backup into a Cluster whose anti-affinity has the topologyKey " + corev1.LabelTopologyZone + ".")
	}
	return s.reshape(cluster, g, scope)
}

// spread asks the planner for moves, each of which leaves the replicas further apart, until the group outlives any one failure.
func (s survey) spread(g outage.Group, scope outage.FailureDomain) Fix {
	var fix Fix
	var steps []string
	planner, obstacle := s.planner, fmt.Sprintf("It needs more replicas, or more %ss for them.", scope)
	for worst := g.Worst(scope); len(worst) > 0 && worst[0].Verdict != outage.CannotTell; worst = g.Worst(scope) {
		next, plan, why := s.moveApart(planner, worst[0], scope)
		if plan == nil {
			obstacle = cmp.Or(why, obstacle)
			if len(steps) == 0 {
				return unproven("%s", obstacle)
			}
			fix.Advice = fmt.Sprintf("Move %s. The loss of %s would then still take %s. %s",
				strings.Join(steps, ", and then "), worst[0].Failure, worst[0].Takes(), obstacle)
			return fix
		}
		planner, g = next, g.Moved(plan.Pod.Name, plan.Target)
		steps = append(steps, fmt.Sprintf("%s, for which %s has room", plan.Pod.Name, plan.Target.Name))
		fix.Commands = append(fix.Commands, relocate.Command(plan.Pod, "").String())
	}
	fix.Advice, fix.Proven = "Move "+strings.Join(steps, ", and then ")+".", true
	return fix
}

// moveApart plans the move of one replica out of a failure's reach, a standby if it can. Otherwise it may say why not.
func (s survey) moveApart(planner *relocate.Planner, o outage.Impact, scope outage.FailureDomain,
) (*relocate.Planner, *relocate.MovePlan, string) {
	crowd, counts := lists.Filter(o.Group.Members, o.Failure.Hits), map[string]int{}
	for _, m := range o.Group.Members {
		counts[scope.PlaceOf(m)]++
	}
	helps := func(place string) bool { return place != "" && counts[place]+1 < len(crowd) }
	if len(crowd) < 2 || scope == outage.Zone && !slices.ContainsFunc(s.zones, helps) {
		return nil, nil, ""
	}
	isPrimary := func(m outage.Member) bool { return kubeblocks.ReplicasOf(s.view, m.Pod).IsPrimary() }
	isStandby := func(m outage.Member) bool { return !isPrimary(m) }
	crowd = lists.Filter(crowd, func(m outage.Member) bool { return m.Pod != nil && m.Pod.Node == m.Node && onOwnDisk(m) })
	why := ""
	for _, m := range slices.Concat(lists.Filter(crowd, isStandby), lists.Filter(crowd, isPrimary)) {
		next := planner.Trial()
		switch plan, refusal := next.Plan(relocate.Wish{Pod: m.Pod, From: m.Disk}); {
		case refusal != nil:
			why = cmp.Or(why, m.Name+" would have to move. "+diagnose.WhyItStays(s.view, m.Pod, refusal).String())
		case helps(scope.PlaceOf(outage.Member{Node: plan.Target.Name, Zone: outage.ZoneOf(plan.Target)})):
			return next, plan, ""
		default:
			why = cmp.Or(why, fmt.Sprintf("No node in a %s with fewer of its replicas could take %s.", scope, m.Name))
		}
	}
	return nil, nil, why
}

// reshape tries the Cluster with enough replicas, and with a rule that keeps them apart, as `berth check -f` would.
func (s survey) reshape(cluster *store.Cluster, g outage.Group, scope outage.FailureDomain) Fix {
	if g.Component == nil || len(g.Component.Templates) > 0 || kubeblocks.PartNamed(cluster, g.Component.Part()).Spec == nil {
		return unproven("Its spec is not one that berth knows how to change.")
	}
	pod, part := g.Members[0].Pod, kubeblocks.PartNamed(cluster, g.Component.Part())
	edited, fix := new(*cluster), Fix{}
	var changes []string
	if wanted := int32(replicasNeeded(g)); part.Replicas < wanted {
		if engine := copies.GroupOf(s.view, g.Namespace, g.Name).Engine; !g.Replicated || engine.Name != "" && engine.Refusal != nil {
			return unproven("It cannot be sure that a new replica would copy this one, or take over from it.")
		}
		edited.Parts = slices.Clone(cluster.Parts)
		edited.Parts[slices.IndexFunc(cluster.Parts, func(p store.Part) bool { return p.Name == part.Name })].Replicas = wanted
		changes = append(changes, fmt.Sprintf("raise replicas to %d", wanted))
	}
	term := ruleFor(g, part, scope)
	if !slices.ContainsFunc(pod.Spec.Repulsions(), func(has corev1.PodAffinityTerm) bool {
		return (has.TopologyKey == term.TopologyKey || has.TopologyKey == corev1.LabelTopologyZone) && s.view.World().Selects(pod, &has, pod)
	}) {
		change := "add the rule below to the required terms of schedulingPolicy.affinity.podAntiAffinity, which restarts its pods"
		if source := kubeblocks.PolicyTakenBy(cluster, g.Component, ""); source != nil && source.Part == "" {
			change += ", and repeat there the Cluster's own schedulingPolicy"
		}
		edited.Policies, changes = withRule(cluster, g.Component, part, term), append(changes, change)
		fix.Rule, _ = json.Marshal(term) // it holds only strings
	}
	if len(changes) == 0 {
		return unproven("It has enough replicas and a rule to keep them apart, which its present pods do not follow.")
	}
	f := Forecast{Ending: EndsWell}
	if s.cluster(&f, edited, submission{}); f.Ending != EndsWell {
		return unproven("It needs %d replicas that are kept apart by %s, and that is not proven to fit. %s",
			max(replicasNeeded(g), int(part.Replicas)), scope, f.Findings[0].Cause)
	}
	fix.Advice, fix.Proven = fmt.Sprintf("In the spec of %s, %s.", part.Name, strings.Join(changes, ", and ")), true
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
