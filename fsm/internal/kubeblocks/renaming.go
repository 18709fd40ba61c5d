package kubeblocks

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Renamed returns the Cluster with the inherited rules renamed in each policy that passes a test, and the edits.
func (s *Submission) Renamed(chosen func(*store.PlacedPolicy) bool) (*store.Cluster, []model.Edit) {
	renamed := new(*s.Cluster)
	renamed.Policies, renamed.Parts = slices.Clone(renamed.Policies), slices.Clone(renamed.Parts)
	var all []model.Edit
	for i := range s.Cluster.Policies {
		placed := &s.Cluster.Policies[i]
		lineage := s.LineageOf(placed.Part)
		clean, edits := lineage.CleanedInPlace(placed)
		if len(edits) == 0 || !chosen(placed) {
			continue
		}
		renamed.Policies[i].Policy, all = clean, append(all, edits...)
		// A part's templates hold their policies too; before 1.0, together with the component's.
		for j, part := range renamed.Parts {
			spec := new(*part.Spec)
			spec.Templates = lists.Map(spec.Templates, func(t store.InstanceTemplate) store.InstanceTemplate {
				switch {
				case t.Policy == nil:
				case spec.MergesPolicies && (placed.Part == "" || placed.Part == part.Name):
					t.Policy = new(lineage.Cleaned(*t.Policy))
				case placed.Place == store.Place{Part: part.Name, Template: t.Name}:
					t.Policy = &clean
				}
				return t
			})
			renamed.Parts[j].Spec = spec
		}
	}
	return renamed, all
}

// KeepsApart reports whether a policy has a rule that forbids pods to gather.
func KeepsApart(p store.Policy) bool {
	return len(p.Repulsions()) > 0 || slices.ContainsFunc(p.Spread, func(rule corev1.TopologySpreadConstraint) bool {
		return rule.WhenUnsatisfiable != corev1.ScheduleAnyway
	})
}

// ClustersNamed lists the clusters that a policy's rules select by name.
func ClustersNamed(p store.Policy) []string {
	var names []string
	policy := cloneRules(p)
	for _, r := range rulesOf(&policy) {
		renameIn(r.selector, "", func(key, value string) string {
			if key == store.LabelCluster {
				names = append(names, value)
			}
			return value
		})
	}
	return lists.SortedUnique(names)
}

// RestoredByRequest returns the Cluster that a request of type Restore makes of a Backup's snapshot, which it must have.
func RestoredByRequest(request *store.Request, backup *store.Backup) *store.Cluster {
	cluster := *backup.Cluster
	cluster.Meta = store.Meta{Namespace: request.Namespace, Name: request.Cluster, Ignored: request.Ignored}
	cluster.Parts = lists.Map(cluster.Parts, func(part store.Part) store.Part {
		if part.Spec != nil && part.Shards == 0 {
			part.Spec = new(*part.Spec)
			part.Spec.Offline = nil
		}
		return part
	})
	cluster.Policies = lists.Map(backup.Policies, func(placed store.PlacedPolicy) store.PlacedPolicy {
		// From 1.0 KubeBlocks renames the instance label, whatever its value, but not in templates.
		if !Before1(&cluster) && placed.Template == "" && placed.ShardTemplate == "" {
			placed.Policy = selecting(placed.Policy, cluster.Name)
		}
		return placed
	})
	part := backup.Component
	if part == "" && len(cluster.Parts) > 0 {
		part = cluster.Parts[0].Name
	}
	cluster.Restoring = map[string]store.Key{part: store.KeyOf(backup)}
	if request.Serial {
		cluster.RestoringSerially = []string{part}
	}
	return &cluster
}

func selecting(p store.Policy, cluster string) store.Policy {
	p = cloneRules(p)
	for _, r := range rulesOf(&p) {
		if r.selector == nil {
			continue
		}
		if _, set := r.selector.MatchLabels[store.LabelCluster]; set {
			r.selector.MatchLabels[store.LabelCluster] = cluster
		}
		for i, expression := range r.selector.MatchExpressions {
			if expression.Key == store.LabelCluster {
				r.selector.MatchExpressions[i].Values = []string{cluster}
			}
		}
	}
	return p
}
