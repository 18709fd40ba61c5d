package view

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// drainerTaints are put on a node by the programs that are about to drain it.
var drainerTaints = []string{
	"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption", "node.kubernetes.io/out-of-service",
}

// IsDrainerTaint reports whether a taint says that its node is about to go, so that no pod should tolerate it.
func IsDrainerTaint(taint corev1.Taint) bool {
	return slices.Contains(drainerTaints, taint.Key) || strings.HasPrefix(taint.Key, "aws-node-termination-handler/") ||
		taint.Key == "eks.amazonaws.com/nodegroup" && taint.Value == "unschedulable"
}

// Leaving says by which sign a node is about to be drained, as in "is cordoned"; or is nil.
func (v *View) Leaving(node *store.Node) model.Phrase {
	if at := slices.IndexFunc(node.Taints, IsDrainerTaint); at >= 0 {
		return wording.DrainerTaint{Key: node.Taints[at].Key}
	}
	if node.Cordoned {
		return wording.Cordoned
	}
	// Karpenter does not begin while a budget allows no eviction, so this is the only sign that it gives.
	if claim := v.NodeClaimOf(node); claim != nil && (claim.Drifted || claim.Deleting) {
		return wording.KarpenterReplaces
	}
	return nil
}

// NodeClaimOf returns Karpenter's record of a node, or nil.
func (v *View) NodeClaimOf(node *store.Node) *store.NodeClaim {
	if node.Claim == "" {
		return nil
	}
	return store.Get[*store.NodeClaim](v.Snap, "", node.Claim)
}
