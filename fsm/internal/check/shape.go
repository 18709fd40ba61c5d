package check

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/forecast"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/store"
)

// outlookOnce is outlook for one of many trial restores. A proof looks at every node, and a fleet's databases come in
// few shapes, so one that has been found to end well is not proven again for a database of the same shape.
func (c *Checker) outlookOnce(s *kubeblocks.Submission, q forecast.Question) []Finding {
	shape := c.shapeOf(s, q)
	if c.endingWell[shape] {
		return nil
	}
	findings := c.outlook(s, q)
	if shape != "" && len(findings) == 0 {
		c.endingWell[shape] = true
	}
	return findings
}

// shapeOf returns all that the outlook of a new Cluster depends on, without its name and its namespace.
// It is "" if those matter, because the Cluster has to do with some pod or claim that exists.
func (c *Checker) shapeOf(s *kubeblocks.Submission, q forecast.Question) string {
	if len(s.Present)+len(s.Databases) > 0 || q.Populator != nil {
		return ""
	}
	var traits []any
	shared := func(name string) bool {
		claim := q.World.Claim(s.Cluster.Namespace, name)
		if claim == nil || c.volumeOf(claim) == nil || slices.ContainsFunc(slices.Collect(c.view.Snap.PodsMounting(claim.Namespace, name)),
			func(pod *store.Pod) bool { return !pod.Finished() }) {
			return false
		}
		volume := *c.volumeOf(claim)
		if volume.Driver == "" { // otherwise it may be attached somewhere
			volume.Meta = store.Meta{}
		}
		traits = append(traits, claim.ClaimSpec, claim.Lost, claim.Deleting, volume)
		return true
	}
	for _, r := range q.Replicas {
		traits = append(traits, r.Component, r.Stage, r.Turn, r.Restore, r.Serial, r.RestoreTurn)
		for _, claim := range r.Claims {
			if claim.UID != "" || claim.Source != nil {
				return ""
			}
			traits = append(traits, claim.Name, claim.ClaimSpec)
		}
		for _, pod := range lists.Filter([]*store.Pod{r.RestorePod, r.Database}, func(pod *store.Pod) bool { return pod != nil }) {
			if slices.ContainsFunc(slices.Concat(pod.Spec.Attractions(), pod.Spec.Repulsions()), looksElsewhere) || !q.World.Unrelated(pod) {
				return ""
			}
			traits = append(traits, pod.Name, pod.Labels, pod.Spec, pod.HeldOpen)
			for _, name := range pod.Claims {
				if slices.ContainsFunc(r.Claims, func(own *store.Claim) bool { return own.Name == name }) {
					traits = append(traits, name)
				} else if !shared(name) {
					return ""
				}
			}
		}
	}
	for _, part := range s.Cluster.Parts {
		if backup := s.Fills[part.Name]; backup != nil {
			traits = append(traits, part.Name, backup.ActionSet)
			if !lists.Every(kubeblocks.RepoClaims(c.view.Snap, backup, s.Cluster.Namespace), shared) {
				return ""
			}
		}
	}
	text, err := json.Marshal(traits)
	if err != nil {
		return ""
	}
	return strings.ReplaceAll(string(text), s.Cluster.Name, "\x00")
}

func looksElsewhere(term corev1.PodAffinityTerm) bool {
	return len(term.Namespaces) > 0 || term.NamespaceSelector != nil
}
