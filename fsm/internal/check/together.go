package check

import (
	"slices"

	"github.com/berth/berth/fsm/internal/forecast"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// together finds replicas that all get a node, but not nodes of their own.
func (c *Checker) together(s *kubeblocks.Submission, q forecast.Question) []Finding {
	if found := c.togetherByRule(s, q); found != nil {
		return found
	}
	return c.togetherByRepository(q)
}

// togetherByRule looks for a placement that the rules allow only because they name the source.
func (c *Checker) togetherByRule(s *kubeblocks.Submission, q forecast.Question) []Finding {
	meant := map[string]store.Policy{}
	for _, g := range s.Groups {
		if renamed := g.Lineage.Renamed(g.Policy); len(g.Lineage.Mentions(g.Policy)) > 0 && kubeblocks.KeepsApart(renamed) {
			for _, name := range g.PodNames() {
				meant[name] = renamed
			}
		}
	}
	if len(meant) < 2 {
		return nil
	}
	staying := lists.Filter(s.Databases, func(pod *store.Pod) bool {
		return pod.Occupies() && !slices.ContainsFunc(q.Replicas, func(r forecast.FutureReplica) bool { return r.Database.Name == pod.Name })
	})
	// breach returns a pod and one of its own cluster's that its rule, as it was meant, would keep it from.
	breach := func(end *forecast.Completion) (pod, beside *store.Pod) {
		for _, pod := range slices.Concat(end.Databases, staying) {
			if policy, stale := meant[pod.Name]; stale {
				fit := c.view.Check(end.World, view.WithPolicy(pod, policy), pod.Node)
				if b := lists.Find(fit.Blockers, view.Is(placement.PodAntiAffinity, placement.TopologySpread)); len(b.Pods) > 0 {
					return pod, b.Pods[0]
				}
			}
		}
		return nil, nil
	}
	breached := func(end *forecast.Completion) bool { pod, _ := breach(end); return pod != nil }
	end, decided := forecast.Find(c.view, q, true, breached)
	if !decided {
		return []Finding{tooLarge(q)}
	}
	if end == nil {
		return nil
	}
	apart, decided := forecast.Find(c.view, q, true, func(end *forecast.Completion) bool { return !breached(end) })
	pod, beside := breach(end)
	shared := wording.ReplicasShare{Pod: pod, Beside: beside, Source: s.LineageOf("").Backup.Source.Name, ByChance: apart != nil || !decided}
	found := finding(EndsTogether, model.StaleSelector, shared)
	if shared.ByChance {
		found = found.byChance(end.Bindings)
	}
	return []Finding{found}
}

// togetherByRepository finds replicas that could have nodes of their own, but whose volumes can be filled on one node only.
func (c *Checker) togetherByRepository(q forecast.Question) []Finding {
	start, judged := forecast.Start(c.view, q), map[string]bool{}
	for _, r := range q.Replicas {
		if r.RestorePod == nil || judged[r.Restore] {
			continue
		}
		judged[r.Restore] = true
		siblings := lists.Filter(q.Replicas, func(other forecast.FutureReplica) bool { return other.Restore == r.Restore })
		local := lists.Find(r.Claims, func(claim *store.Claim) bool {
			return slices.Contains(r.RestorePod.Claims, claim.Name) && start.Reach(claim.Class).Reach == placement.NodeLocal
		})
		if len(siblings) < 2 || local == nil {
			continue
		}
		options := c.view.Fits(start, r.RestorePod).Fitting()
		if len(options) != 1 || len(c.view.Fits(start, r.Database).Fitting()) < 2 {
			continue
		}
		names := lists.Map(siblings, func(r forecast.FutureReplica) string { return r.Database.Name })
		if start.Reach(local.Class).Evidence.Name == "" {
			return []Finding{finding(CannotTell, model.FactsMissing,
				wording.MayBeTiedToRepo{Replicas: names, Nodes: options.NodeNames(), Class: local.Class})}
		}
		return []Finding{finding(EndsTogether, sharedNode, wording.TiedToRepo{Replicas: names, Nodes: options.NodeNames()}).
			also(wording.RestoreOneOrShareRepo)}
	}
	return nil
}
