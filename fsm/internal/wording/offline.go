package wording

import (
	"fmt"
	"strings"

	"github.com/berth/berth/fsm/model"
)

type ListOffline struct {
	Part    string
	Offline []string
}

func (f ListOffline) String() string {
	return fmt.Sprintf("Give the component %s this line in the manifest: `offlineInstances: [%s]`.", f.Part, strings.Join(f.Offline, ", "))
}

// ClaimNames names every one of some claims, as in "the volume data-a-db-1".
type ClaimNames []string

func (f ClaimNames) String() string {
	if len(f) == 1 {
		return "the volume " + f[0]
	}
	return fmt.Sprintf("the %d volumes %s", len(f), strings.Join(f, ", "))
}

// Displaces completes "KubeBlocks would", for Pods that go because others are Dropped from offlineInstances.
type Displaces struct {
	Pods, Dropped []string
	Claims        ClaimNames
	Retained      bool
}

func (f Displaces) String() string {
	if f.Retained {
		return fmt.Sprintf("remove %s, and start %s instead, without its data", model.List(f.Pods), model.List(f.Dropped))
	}
	return fmt.Sprintf("delete %s with %s, and start %s instead, without its data", model.List(f.Pods), f.Claims, model.List(f.Dropped))
}
