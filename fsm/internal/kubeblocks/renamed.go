package kubeblocks

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// LineageFrom relates a Cluster to the source of a Backup, which need hold no more than that source's name.
func LineageFrom(backup *store.Backup, cluster *store.Cluster) *Lineage {
	l := &Lineage{Backup: backup, cluster: cluster}
	for _, part := range cluster.Parts {
		if planned := PlannedComponent(cluster, part); planned != nil {
			l.components = append(l.components, planned)
		}
	}
	return l
}

// InheritedDigests identifies each inherited rule of a policy, by its place and by what it says once renamed.
// The digests are stored on Clusters, so how they are made must not change.
func (l *Lineage) InheritedDigests(placed *store.PlacedPolicy) []string {
	clean, _ := l.CleanedInPlace(placed)
	before := l.fingerprints(placed.Policy)
	var digests []string
	for i, fingerprint := range l.fingerprints(clean) {
		if fingerprint != before[i] {
			digests = append(digests, digestOf(placed.Place, fingerprint))
		}
	}
	return digests
}

// Kept renames the rules of an updated policy that have one of the digests, and that stand renamed in the stored one.
// The edits have whole paths.
func (l *Lineage) Kept(updated *store.PlacedPolicy, stored store.Policy, digests []string) []model.Edit {
	standing := l.fingerprints(stored)
	_, edits := l.rewritten(updated.Policy, func(fingerprint string) bool {
		return slices.Contains(standing, fingerprint) && slices.Contains(digests, digestOf(updated.Place, fingerprint))
	})
	return Under(updated.Path, edits)
}

func (l *Lineage) fingerprints(p store.Policy) []string {
	var fingerprints []string
	for _, r := range rulesOf(&p) {
		fingerprints = append(fingerprints, l.fingerprint(r))
	}
	return fingerprints
}

func digestOf(place store.Place, fingerprint string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%s/%s/%s|%s", place.Part, place.ShardTemplate, place.Template, fingerprint)))
}
