package check

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/outage"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Fleet says what one failure would cost each database. Its own findings are about what berth does not see.
type Fleet struct {
	// Ending is the worst of all, but for the weaknesses that are accepted.
	Ending   Ending    `json:"ending"`
	Findings []Finding `json:"findings,omitempty"`
	// Clusters has the worst first.
	Clusters []ClusterForecast `json:"clusters"`
}

// ClusterForecast is one database of a Fleet.
type ClusterForecast struct {
	Object store.Key `json:"object"`
	Ending Ending    `json:"ending"`
	// Copies is how many of its Replicas can be counted on, in the component with the fewest.
	Copies   int `json:"copies"`
	Replicas int `json:"replicas"`
	// Zone is nil where the nodes are not in several zones.
	Node Exposure  `json:"node"`
	Zone *Exposure `json:"zone,omitempty"`
	// Moves says, for each replica with data or a vote, whether it could leave its node today.
	Moves  []Mobility     `json:"moves"`
	Backup BackupForecast `json:"backup,omitzero"`
	// Weaknesses has the worst first.
	Weaknesses []Weakness `json:"weaknesses"`
	Notes      []string   `json:"notes,omitempty"`
}

// Exposure is the worst that the loss of one node or zone would do, and the places whose loss would do that.
type Exposure struct {
	Verdict outage.LossVerdict `json:"verdict"`
	Places  []string           `json:"places,omitempty"`
}

// Weakness is one way in which a database would come off badly.
type Weakness struct {
	Kind      WeaknessKind `json:"kind"`
	Ending    Ending       `json:"ending"`
	Component string       `json:"component,omitempty"`
	// Cause is one sentence.
	Cause string `json:"cause"`
	Fix
	// Accepted is whether the Cluster is marked as meant to be so.
	Accepted bool `json:"accepted,omitempty"`
}

// WeaknessKind sorts weaknesses. The values are stable.
type WeaknessKind string

// The kinds of weakness.
const (
	LastCopyOnNode     WeaknessKind = "LastCopyOnNode"
	LastCopyInZone     WeaknessKind = "LastCopyInZone"
	MajorityOnNode     WeaknessKind = "MajorityOnNode"
	EveryReplicaOnNode WeaknessKind = "EveryReplicaOnNode"
	MajorityInZone     WeaknessKind = "MajorityInZone"
	EveryReplicaInZone WeaknessKind = "EveryReplicaInZone"
	NoBackup           WeaknessKind = "NoBackup"
	StaleBackup        WeaknessKind = "StaleBackup"
	RestoreUnproven    WeaknessKind = "RestoreUnproven"
	BackupsFailing     WeaknessKind = "BackupsFailing"
	Unmovable          WeaknessKind = "Unmovable"
	CopiesUnknown      WeaknessKind = "CopiesUnknown"
)

// WeaknessKinds lists the kinds, worst first.
func WeaknessKinds() []WeaknessKind {
	return []WeaknessKind{
		LastCopyOnNode, LastCopyInZone, MajorityOnNode, EveryReplicaOnNode, MajorityInZone, EveryReplicaInZone,
		NoBackup, StaleBackup, RestoreUnproven, BackupsFailing, Unmovable, CopiesUnknown,
	}
}

func (w Weakness) rank() int {
	if w.Accepted {
		return len(WeaknessKinds())
	}
	return slices.Index(WeaknessKinds(), w.Kind)
}

// survey is one look at a fleet.
type survey struct {
	*Checker
	planner *relocate.Planner
	nodes   []*store.Node
	zones   []string
	maxAge  time.Duration
}

// Fleet judges each Cluster of some namespaces, or of all. Each is judged by itself: two fixes may count on the same room.
func (c *Checker) Fleet(namespaces []string, maxAge time.Duration) Fleet {
	covered := func(f store.Fact) bool {
		return len(namespaces) == 0 || slices.Contains(namespaces, f.Metadata().Namespace)
	}
	var pods []*store.Pod
	for pod := range store.All[*store.Pod](c.view.Snap) {
		if covered(pod) {
			pods = append(pods, pod)
		}
	}
	whole := Forecast{Ending: EndsWell}
	if c.unseen(store.KindCluster) {
		whole.add(outOfView(store.KindCluster))
	}
	sees := c.seesGroups(&whole, pods)
	fleet := Fleet{Ending: whole.Ending, Findings: whole.Findings, Clusters: []ClusterForecast{}}
	if !sees {
		return fleet
	}
	s := survey{Checker: c, planner: relocate.New(c.view), zones: c.zones(), maxAge: maxAge}
	s.nodes = slices.Collect(store.All[*store.Node](c.view.Snap))
	for cluster := range store.All[*store.Cluster](c.view.Snap) {
		if covered(cluster) && !cluster.Deleting {
			row := s.judge(cluster)
			fleet.Clusters, fleet.Ending = append(fleet.Clusters, row), worse(fleet.Ending, row.Ending)
		}
	}
	ranks := func(row ClusterForecast) []int {
		return append(lists.Map(row.Weaknesses, Weakness.rank), len(WeaknessKinds())+1)
	}
	slices.SortStableFunc(fleet.Clusters, func(a, b ClusterForecast) int { return slices.Compare(ranks(a), ranks(b)) })
	return fleet
}

func worse(a, b Ending) Ending { return bestFirst[max(a.rank(), b.rank())] }

func (s survey) judge(cluster *store.Cluster) ClusterForecast {
	row := ClusterForecast{Object: store.KeyOf(cluster), Ending: EndsWell, Moves: []Mobility{}, Weaknesses: []Weakness{}}
	if row.Node.Verdict = outage.Outlives; len(s.zones) > 1 {
		row.Zone = &Exposure{Verdict: outage.Outlives}
	}
	groups := outage.OfCluster(s.view, cluster.Namespace, cluster.Name)
	for _, g := range lists.Filter(groups, outage.Group.Matters) {
		if copies := len(g.CopiesAfter(outage.Failure{})); g.HoldsData && (row.Replicas == 0 || copies < row.Copies) {
			row.Copies, row.Replicas = copies, len(g.Members)
		}
		onNode := s.expose(&row, cluster, g, outage.Node, outage.Outlives)
		if row.Zone != nil {
			s.expose(&row, cluster, g, outage.Zone, onNode)
		}
		s.judgeMoves(&row, cluster, g)
	}
	switch {
	case row.Replicas > 0:
		s.judgeBackups(&row, cluster)
	case slices.ContainsFunc(groups, func(g outage.Group) bool { return len(g.Names(isPlaced)) > 0 }):
		row.Notes = append(row.Notes, wording.HoldsNoData.String())
	default:
		row.Node.Verdict, row.Zone = outage.CannotTell, nil
		row.add(cluster, store.FragileNode, Weakness{Kind: CopiesUnknown, Ending: CannotTell,
			Cause: wording.NoReplicaPlaced.String(), Fix: seeExplain(cluster)})
	}
	slices.SortStableFunc(row.Weaknesses, func(a, b Weakness) int { return a.rank() - b.rank() })
	return row
}

func isPlaced(m outage.Member) bool { return m.Node != "" }

func (row *ClusterForecast) add(cluster *store.Cluster, respect store.Fragility, w Weakness) {
	if w.Accepted = cluster.Accepts(respect); !w.Accepted {
		row.Ending = worse(row.Ending, w.Ending)
	}
	row.Weaknesses = append(row.Weaknesses, w)
}

var kindsOfLoss = map[outage.FailureDomain]map[outage.LossVerdict]WeaknessKind{
	outage.Node: {outage.LosesLastCopy: LastCopyOnNode, outage.LosesMajority: MajorityOnNode, outage.LosesEveryReplica: EveryReplicaOnNode},
	outage.Zone: {outage.LosesLastCopy: LastCopyInZone, outage.LosesMajority: MajorityInZone, outage.LosesEveryReplica: EveryReplicaInZone},
}

// expose takes in the worst single failure of a scope, and returns its verdict. One that is no worse than what has been
// told already is no weakness of its own.
func (s survey) expose(row *ClusterForecast, cluster *store.Cluster, g outage.Group, scope outage.FailureDomain, told outage.LossVerdict,
) outage.LossVerdict {
	worst := g.Worst(scope)
	if len(worst) == 0 {
		return outage.Outlives
	}
	exposure, respect := &row.Node, store.FragileNode
	if scope == outage.Zone {
		exposure, respect = row.Zone, store.FragileZone
	}
	o := worst[0]
	places := lists.Map(worst, func(o outage.Impact) string { return cmp.Or(o.Failure.Zone, cmp.Or(o.Failure.Nodes...)) })
	switch order := o.Verdict.Compare(exposure.Verdict); {
	case order > 0:
		*exposure = Exposure{o.Verdict, places}
	case order == 0:
		exposure.Places = lists.SortedUnique(append(exposure.Places, places...))
	}
	if o.Verdict.Compare(told) <= 0 {
		return o.Verdict
	}
	w := Weakness{Kind: cmp.Or(kindsOfLoss[scope][o.Verdict], CopiesUnknown), Ending: endingOf(o.Verdict), Component: g.Name}
	w.Cause = wording.LossWouldTake{Loss: o.Failure, Takes: o.Takes(), Likewise: places[1:]}.String()
	if !cluster.Accepts(respect) {
		w.Fix = s.fix(cluster, o, scope)
	}
	row.add(cluster, respect, w)
	return o.Verdict
}

func (s survey) judgeBackups(row *ClusterForecast, cluster *store.Cluster) {
	b := s.backupsOf(store.KeyOf(cluster), s.maxAge, submission{})
	row.Backup = b
	if b.Ending != EndsWell {
		first := b.Findings[0]
		w := Weakness{Kind: RestoreUnproven, Ending: b.Ending, Cause: first.Cause, Fix: Fix{Advice: first.Advice}}
		switch {
		case first.Reason == noBackup:
			w.Kind, w.Advice = NoBackup, wording.TakeFirstBackup.String()
		case b.TooOld:
			w.Cause = lists.Find(b.Findings, func(found Finding) bool { return found.Reason == staleBackup }).Cause
			w.Kind, w.Advice = StaleBackup, wording.TakeNewBackup.String()
		case b.Backup != "":
			w.Cause = wording.RestoreNotProven{Backup: b.Backup, Why: model.Verbatim(first.Cause)}.String()
			w.Commands = []string{model.Command{"berth", "check", "backups", "--namespace=" + cluster.Namespace}.String()}
		}
		row.add(cluster, store.FragileBackup, w)
	}
	for _, failing := range b.Failing {
		describe := kubectl.On("describe", store.Key{Kind: store.KindBackup, Namespace: cluster.Namespace, Name: failing.Backups[0]})
		row.add(cluster, store.FragileBackup, Weakness{Kind: BackupsFailing, Ending: Fails, Cause: failing.Cause,
			Fix: advised(wording.SeeBackupStatus, describe)})
	}
}
