package component

import (
	"time"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// clusterStall is something that a Cluster waits for, and that the phases of its components do not show.
type clusterStall struct {
	wait     model.Wait
	patience time.Duration
}

func (s clusterStall) found() bool { return s.wait.For != nil }

// stallOf covers a deletion, and a change that KubeBlocks has objected to. It then leaves the phase as it was.
func stallOf(cluster *store.Cluster) clusterStall {
	switch {
	case cluster.DeletedAt != 0:
		return clusterStall{model.WaitFor(cluster.DeletedAt, wording.UntilDeleted), diagnose.SilentFor}
	case cluster.Unobserved && atRest(cluster.Phase) && cluster.LastWord.Reason != "":
		return clusterStall{model.WaitFor(cluster.LastWord.At, wording.UntilChangeAccepted), diagnose.FailingFor}
	}
	return clusterStall{}
}

// speaksFor picks the one operation that tells of a Cluster as a whole, whether or not a Component has that name.
func speaksFor(cluster *store.Cluster, name string) bool {
	return len(cluster.Parts) > 0 && name == cluster.Name+"-"+cluster.Parts[0].Name
}
