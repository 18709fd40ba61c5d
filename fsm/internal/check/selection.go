package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Selection is what `berth move` has been asked to move: one database pod, or the replicas of some nodes.
type Selection struct {
	Pod   store.Key
	Nodes []string
	// Labels selects nodes, if it is not nil.
	Labels labels.Selector
	// To is the target that the user has chosen for a pod, if any.
	To string
	// WithoutCopy is the user's word that the pod's data may go.
	WithoutCopy bool
}

func (s *Selection) includes(r Resident) bool {
	return s == nil || s.Pod.Name == "" || s.Pod == r.key()
}

// NodesLabelled names the nodes that a selector matches.
func (c *Checker) NodesLabelled(selector labels.Selector) []string {
	var names []string
	for node := range store.All[*store.Node](c.view.Snap) {
		if selector.Matches(labels.Set(node.Labels)) {
			names = append(names, node.Name)
		}
	}
	return names
}

// Plan is the forecast of Nodes for a selection, with only the moves that `berth move` makes. The unfinished ones come first.
// A replica that has neither a move nor a reason for having none can follow a drain with its volumes.
func (c *Checker) Plan(s Selection) (NodeForecast, error) {
	if s.Labels != nil {
		if s.Nodes = c.NodesLabelled(s.Labels); len(s.Nodes) == 0 && !slices.Contains(c.gaps.Forbidden, store.KindNode) {
			return NodeForecast{}, fmt.Errorf("no node has the labels %s", s.Labels)
		}
	}
	unfinished := c.unfinished(s)
	if s.Pod.Name != "" {
		if len(unfinished) > 0 {
			return NodeForecast{Forecast: Forecast{Object: s.Pod, Ending: EndsWell}, Moves: unfinished}, nil
		}
		node, err := c.nodeOf(s)
		if err != nil {
			return NodeForecast{}, err
		}
		s.Nodes = []string{node}
	}
	f, unknown := c.nodes(s.Nodes, &s)
	if unknown != "" && len(unfinished) == 0 {
		return f, NoSuchNode(unknown)
	}
	f.Moves = append(unfinished, f.Moves...)
	return f, nil
}

// NoSuchNode is the error for a name that neither a node has, nor the node of any replica's disk had.
type NoSuchNode string

func (n NoSuchNode) Error() string {
	return fmt.Sprintf("there is no node %q, and no replica has a volume on such a node", string(n))
}

func (c *Checker) nodeOf(s Selection) (string, error) {
	pod, exists := c.view.Snap.Get(s.Pod).(*store.Pod)
	switch {
	case !exists:
		return "", fmt.Errorf("there is no pod %q in the namespace %q", s.Pod.Name, s.Pod.Namespace)
	case !kubeblocks.IsDatabasePod(pod):
		return "", fmt.Errorf("pod %s is not a replica of a KubeBlocks database", pod.Name)
	}
	node := cmp.Or(pod.Node, diagnose.Examine(c.view, pod).NodeOfOwnDisk())
	switch {
	case node == "":
		return "", fmt.Errorf("pod %s is on no node and has no disk on one; `berth explain` says what it waits for", pod.Name)
	case s.To == "":
	case c.view.Node(s.To) == nil && !slices.Contains(c.gaps.Forbidden, store.KindNode):
		return "", fmt.Errorf("--to: there is no node %q", s.To)
	case s.To == node:
		return "", fmt.Errorf("--to: pod %s is on node %s already", pod.Name, node)
	}
	return node, nil
}

// unfinished returns the recorded moves of a selection, whoever began them, and those that have a spare on one of its nodes.
func (c *Checker) unfinished(s Selection) []Clearance {
	var moves []Clearance
	for cluster := range store.All[*store.Cluster](c.view.Snap) {
		m := cluster.Move
		if m == nil {
			continue
		}
		pod := store.Key{Kind: store.KindPod, Namespace: cluster.Namespace, Name: m.Pod}
		selected := pod == s.Pod || slices.Contains(s.Nodes, m.From)
		if !selected && !slices.Contains(s.Nodes, m.SpareNode) ||
			selected && relocate.MayInterrupt(c.view, cluster, store.Get[*store.Pod](c.view.Snap, pod.Namespace, pod.Name)) {
			continue
		}
		order := model.Order{
			Cluster: store.KeyOf(cluster), Pod: m.Pod, Way: m.Way, Claims: m.Claims, To: cmp.Or(s.To, m.To), Chosen: s.To != "", Avoid: s.Nodes,
		}
		why := wording.MoveTakenUp
		if order.Undoes = m.GivenUp != ""; order.Undoes {
			why = wording.MoveBeingUndone
		}
		moves = append(moves, Clearance{Kind: kindOf(m.Way), Object: pod, To: m.To, Order: &order, Why: why.String()})
	}
	return moves
}

// Aftermath says, in sentences, which volumes a complete move has left behind.
func (c *Checker) Aftermath(move Clearance) []string {
	var sentences []string
	for volume := range store.All[*store.Volume](c.view.Snap) {
		from := volume.ReleasedFrom
		if from != nil && from.Namespace == move.Object.Namespace && strings.HasSuffix(from.Name, "-"+move.Object.Name) {
			sentences = append(sentences, wording.VolumeLeftReleased{Volume: volume, Namespace: from.Namespace, Claim: from.Name}.String())
		}
	}
	return sentences
}
