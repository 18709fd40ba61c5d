package check

import (
	"slices"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/outage"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// Mobility says whether one replica could leave its node today. The engine has not been asked.
type Mobility struct {
	Replica string `json:"replica"`
	Movable bool   `json:"movable"`
	// Reason and Unmoved say why not.
	Reason  model.Reason `json:"reason,omitempty"`
	Unmoved string       `json:"unmoved,omitempty"`
}

// noFaultOfIts are the refusals that pass by themselves, or that lie in what berth can do and not in the database.
var noFaultOfIts = []model.Reason{model.ClusterBusy, model.EngineUnknown, model.PinUnsupported}

func onOwnDisk(m outage.Member) bool { return m.Disk != "" && !m.Untied }

// whyItStays asks of one replica what `berth check node/` asks of all on a node.
func (s survey) whyItStays(m outage.Member) *relocate.Refusal {
	switch {
	case m.Pod == nil:
		return &relocate.Refusal{Reason: model.ClusterBusy, Why: wording.ReplicaHasNoPod}
	case onOwnDisk(m):
		_, refusal := s.planner.Trial().Plan(relocate.Wish{Pod: m.Pod, From: m.Disk})
		return refusal
	case m.Node == "":
		return &relocate.Refusal{Reason: model.ClusterBusy, Why: wording.ReplicaOnNoNode}
	}
	wish := relocate.Wish{Pod: m.Pod, From: m.Node, Follows: true}
	refusal := s.planner.MayStop(wish)
	if own := kubeblocks.ReplicasOf(s.view, m.Pod); own.IsPrimary() && !own.Sole() {
		_, refusal = s.planner.Trial().Plan(wish)
	}
	if refusal != nil && refusal.Reason != model.EngineUnknown {
		return refusal
	}
	world, next := s.planner.World(), s.evicted(m.Pod).Database
	judge := world.Judge(next)
	elsewhere := func(node *store.Node) bool { return node.Name != m.Node && s.view.Leaving(node) == nil }
	if slices.ContainsFunc(s.nodes, func(node *store.Node) bool { return elsewhere(node) && judge(node.Name).OK() }) {
		return refusal
	}
	fits := lists.Filter(s.view.Fits(world, next), func(fit placement.Fit) bool { return elsewhere(fit.Node) })
	if len(fits) == 0 {
		return &relocate.Refusal{Reason: model.DatabaseWouldNotFit, Why: wording.NoOtherNodeStays}
	}
	return &relocate.Refusal{Reason: model.DatabaseWouldNotFit, Why: wording.NoOtherNodeTakesIt, Fits: fits}
}

// judgeMoves tells once of each reason for which replicas of a group stay.
func (s survey) judgeMoves(row *ClusterForecast, cluster *store.Cluster, g outage.Group) {
	moves := lists.Map(g.Members, func(m outage.Member) Mobility {
		if refusal := s.whyItStays(m); refusal != nil {
			return Mobility{Replica: m.Name, Reason: refusal.Reason, Unmoved: diagnose.WhyItStays(s.view, m.Pod, refusal).String()}
		}
		return Mobility{Replica: m.Name, Movable: true}
	})
	row.Moves = append(row.Moves, moves...)
	for _, first := range moves {
		alike := lists.Filter(moves, func(other Mobility) bool { return other.Reason == first.Reason })
		if first.Movable || first != alike[0] {
			continue
		}
		names := lists.Map(alike, func(m Mobility) string { return m.Replica })
		whys := lists.Map(alike, func(m Mobility) model.Phrase { return model.Verbatim(m.Unmoved) })
		cause, why := wording.NotMovable{Replicas: names}, wording.WhyNotMovable{Replicas: names, Whys: whys}
		if slices.Contains(noFaultOfIts, first.Reason) {
			row.Notes = append(row.Notes, model.Phrases{cause, why}.String())
			continue
		}
		row.add(cluster, store.FragileMove,
			Weakness{Kind: Unmovable, Ending: Sticks, Component: g.Name, Cause: cause.String(), Fix: advised(why)})
	}
}
