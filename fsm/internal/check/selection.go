package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/progress"
	"github.com/berth/berth/store"
)

// recentMove is how long after its request has succeeded a move may still be waiting for its replica.
const recentMove = 10 * time.Minute

// Selection is what `berth move` has been asked to move.
type Selection struct {
	// Object is a node, or a database pod.
	Object store.Key
	// To is the target that the user has chosen for a pod, if any.
	To string
	// Agreed, once the user has agreed to a plan, holds its remaining moves. No other replica is then moved,
	// and none in another way or to another node.
	Agreed []Move
}

// agreed returns the rebuild that has been agreed for a pod. It has no Kind if there is none.
func (s *Selection) agreed(pod store.Key) Move {
	if s == nil {
		return Move{}
	}
	return lists.Find(s.Agreed, func(move Move) bool { return move.Object == pod && move.Kind != Switchover })
}

func (s *Selection) includes(r Replica) bool {
	return s == nil || (s.Object.Kind == store.KindNode || s.Object == r.key()) && (s.Agreed == nil || s.agreed(r.key()).Kind != "")
}

// target returns the only node that a pod may go to, or "".
func (s *Selection) target(pod store.Key) string {
	if s == nil {
		return ""
	}
	return cmp.Or(s.agreed(pod).To, s.To)
}

// Plan is the forecast of Node for a selection, with only the moves that are requests to KubeBlocks.
// A replica that has neither a move nor a reason for having none can follow a drain with its volumes.
func (c *Checker) Plan(s Selection) (NodeForecast, error) {
	node := s.Object.Name
	if s.Object.Kind == store.KindPod {
		pod, exists := c.view.Snap.Get(s.Object).(*store.Pod)
		switch {
		case !exists:
			return NodeForecast{}, fmt.Errorf("there is no pod %q in the namespace %q", s.Object.Name, s.Object.Namespace)
		case !kubeblocks.IsDatabasePod(pod):
			return NodeForecast{}, fmt.Errorf("pod %s is not a replica of a KubeBlocks database", pod.Name)
		}
		if node = cmp.Or(pod.Node, diagnose.Examine(c.view, pod).NodeOfOwnDisk()); node == "" {
			return NodeForecast{}, fmt.Errorf("pod %s is on no node and has no disk on one; `berth explain` says what it waits for", pod.Name)
		}
	}
	switch {
	case s.To == "":
	case c.view.Node(s.To) == nil && !slices.Contains(c.gaps.Forbidden, store.KindNode):
		return NodeForecast{}, fmt.Errorf("--to: there is no node %q", s.To)
	case s.To == node:
		return NodeForecast{}, fmt.Errorf("--to: pod %s is on node %s already", s.Object.Name, node)
	}
	f, exists := c.node(node, &s)
	if !exists {
		return f, fmt.Errorf("there is no node %q, and no replica has a volume on such a node", node)
	}
	f.Moves = lists.Filter(f.Moves, func(move Move) bool {
		return slices.ContainsFunc(f.Replicas, func(r Replica) bool { return r.key() == move.Object && r.Volume == nodeLocal })
	})
	return f, nil
}

func (p *clearing) marks(r *Replica) kubeblocks.Marks {
	if p.selection == nil {
		return kubeblocks.Marks{}
	}
	return kubeblocks.Marks{For: store.ForMove, Moves: p.node.Name + "/" + r.Name}
}

// Begun returns the moves of a selection that an earlier `berth move` asked for, oldest first: those that have not ended,
// and the rebuilds whose success still stands.
func (c *Checker) Begun(s Selection) []Move {
	requests := slices.Collect(store.All[*store.Request](c.view.Snap))
	slices.SortStableFunc(requests, func(a, b *store.Request) int { return cmp.Compare(a.Created, b.Created) })
	var moves []Move
	for _, request := range requests {
		node, pod, _ := strings.Cut(request.Moves, "/")
		move := Move{Kind: Switchover, Object: store.Key{Kind: store.KindPod, Namespace: request.Namespace, Name: pod}, Request: request.Name}
		if request.MadeFor != store.ForMove || s.Object != move.Object && s.Object != (store.Key{Kind: store.KindNode, Name: node}) {
			continue
		}
		if len(request.Rebuilds) > 0 {
			move.Kind, move.To = RebuildByScaleOut, request.Rebuilds[0].Target
			if request.Rebuilds[0].InPlace {
				move.Kind = RebuildInPlace
			}
			if target := kubeblocks.ResolveTarget(c.view, move.To); target != nil {
				move.To = target.Name
			}
		}
		if !request.Ended() || move.Kind != Switchover && cmp.Or(s.To, move.To) == move.To && c.successStands(request, move) {
			moves = append(moves, move)
		}
	}
	return moves
}

func (c *Checker) successStands(request *store.Request, move Move) bool {
	if request.Phase != kubeblocks.Succeed {
		return false
	}
	return c.Awaited(move) == "" || !progress.Of(c.view, request).Failed && !c.view.Elapsed(request.Completed, recentMove)
}

// Awaited says what has yet to be observed of a move whose request has succeeded, or is "" once the move is complete.
func (c *Checker) Awaited(move Move) string {
	request := store.Get[*store.Request](c.view.Snap, move.Object.Namespace, move.Request)
	old, _ := c.view.Snap.Get(move.Object).(*store.Pod)
	switch {
	case request == nil:
		return "OpsRequest " + move.Request + ", which has been deleted"
	case move.Kind == Switchover && old == nil:
		return "pod " + move.Object.Name + " to exist"
	case move.Kind == Switchover:
		if replicas := kubeblocks.ReplicasOf(c.view, old); replicas.IsPrimary() || replicas.Copy() == nil {
			return "another replica to take the role of " + old.Name
		}
		return ""
	case move.Kind == RebuildByScaleOut && old != nil:
		return "the old pod " + old.Name + " to go"
	}
	p := progress.Of(c.view, request)
	if !p.Succeeded {
		return "the replacement of " + move.Object.Name + " to run on " + move.To
	}
	if pod := p.Pods[0]; !kubeblocks.ReplicasOf(c.view, pod).Available(pod) {
		return "pod " + pod.Name + " to be available"
	}
	return ""
}

// Aftermath says, in sentences, what a complete move has changed in the Cluster and left behind.
func (c *Checker) Aftermath(move Move) []string {
	request := store.Get[*store.Request](c.view.Snap, move.Object.Namespace, move.Request)
	if request == nil || len(request.Rebuilds) == 0 {
		return nil
	}
	var sentences []string
	item := request.Rebuilds[0]
	if !item.InPlace {
		const changed = "%[1]s has taken the place of %[2]s. KubeBlocks has added %[2]s to offlineInstances of the component %[3]s " +
			"in Cluster %[4]s/%[5]s. If you keep that Cluster in Git, add it there too, " +
			"or an apply that resets the list brings %[2]s back and removes %[1]s."
		sentences = append(sentences, fmt.Sprintf(changed, item.NewPod, item.Instance, item.Part, request.Namespace, request.Cluster))
		for _, claim := range kubeblocks.ClaimsOfInstance(c.view, request.Namespace, request.Cluster, item.Instance) {
			if !claim.Deleting {
				sentences = append(sentences, fmt.Sprintf("The claim %s/%s is left, with the old data.", claim.Namespace, claim.Name))
			}
		}
	}
	for volume := range store.All[*store.Volume](c.view.Snap) {
		if from := volume.ReleasedFrom; from != nil && from.Namespace == request.Namespace && strings.HasSuffix(from.Name, "-"+item.Instance) {
			sentences = append(sentences, fmt.Sprintf("The volume %s, which was that of the claim %s/%s, is Released. "+
				"Unless its reclaim policy deletes it, it stays until you do.", volume.Name, from.Namespace, from.Name))
		}
	}
	return sentences
}
