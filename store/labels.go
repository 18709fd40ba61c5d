package store

import (
	"iter"
	"maps"
	"slices"
	"strings"
)

// Labels and annotations of KubeBlocks that berth reads, and berth's own annotations.
const (
	LabelCluster       = "app.kubernetes.io/instance"
	LabelManagedBy     = "app.kubernetes.io/managed-by"
	LabelComponent     = "apps.kubeblocks.io/component-name"
	LabelSharding      = "apps.kubeblocks.io/sharding-name"
	LabelShardTemplate = "apps.kubeblocks.io/shard-template"
	LabelTemplate      = "apps.kubeblocks.io/instance-template"
	LabelPodName       = "apps.kubeblocks.io/pod-name"
	LabelWorkload      = "workloads.kubeblocks.io/instance"
	LabelRole          = "kubeblocks.io/role"
	LabelAddon         = "extensions.kubeblocks.io/addon-name"
	LabelRestore       = "dataprotection.kubeblocks.io/restore"
	LabelBackup        = "dataprotection.kubeblocks.io/backup-name"
	LabelRevision      = "controller-revision-hash"

	// AnnotationPins is KubeBlocks's one-shot map from pod name to node, on an InstanceSet.
	AnnotationPins = "workloads.kubeblocks.io/node-selector-once"
	// AnnotationIgnore, with any value but "false", keeps berth from writing for an object or a namespace.
	AnnotationIgnore = "berth/ignore"
	// AnnotationApprove, with the value "true", lets berth unblock a rebuild that has waited past the age limit.
	AnnotationApprove = "berth/approve"
	// AnnotationRecover, with the value "true", lets berth have a Cluster's replica rebuilt when the node of its disk is deleted.
	AnnotationRecover = "berth/recover"
	// LabelMadeFor marks the OpsRequests that berth makes. Its value is a Purpose.
	LabelMadeFor = "berth/made-for"
	// AnnotationMoves, on a request that `berth move` made, holds the node and the pod that it is for, as "node/pod".
	AnnotationMoves = "berth/moves"
	// AnnotationLedger holds the Ledger.
	AnnotationLedger = "berth/repairs"
)

// Labels is a label set as one sorted "key=value,key=value" string: a fraction of a map's memory, and comparable.
// It implements apimachinery's labels.Labels.
type Labels string

// LabelsOf packs a label map. It drops pairs with a separator in them, which the API server would have refused.
func LabelsOf(set map[string]string) Labels {
	pairs := make([]string, 0, len(set))
	for key, value := range set {
		if !strings.ContainsAny(key, ",=") && !strings.Contains(value, ",") {
			pairs = append(pairs, key+"="+value)
		}
	}
	slices.Sort(pairs)
	return Labels(strings.Join(pairs, ","))
}

// All yields each key and value.
func (l Labels) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for rest := string(l); rest != ""; {
			var pair string
			pair, rest, _ = strings.Cut(rest, ",")
			key, value, _ := strings.Cut(pair, "=")
			if !yield(key, value) {
				return
			}
		}
	}
}

// Lookup returns a label's value and whether it is set.
func (l Labels) Lookup(key string) (string, bool) {
	for rest := string(l); ; {
		if len(rest) > len(key) && rest[len(key)] == '=' && rest[:len(key)] == key {
			value, _, _ := strings.Cut(rest[len(key)+1:], ",")
			return value, true
		}
		next := strings.IndexByte(rest, ',')
		if next < 0 {
			return "", false
		}
		rest = rest[next+1:]
	}
}

// Get returns a label's value, or "".
func (l Labels) Get(key string) string {
	value, _ := l.Lookup(key)
	return value
}

// Has reports whether a label is set.
func (l Labels) Has(key string) bool {
	_, set := l.Lookup(key)
	return set
}

// Map unpacks the labels into a new map.
func (l Labels) Map() map[string]string { return maps.Collect(l.All()) }

// With returns the labels with one of them set.
func (l Labels) With(key, value string) Labels {
	set := l.Map()
	set[key] = value
	return LabelsOf(set)
}

// ManagedByKubeBlocks reports whether the labels name one of KubeBlocks's controllers as the manager.
func (l Labels) ManagedByKubeBlocks() bool {
	manager := l.Get(LabelManagedBy)
	return manager == "kubeblocks" || manager == "kubeblocks-dataprotection"
}
