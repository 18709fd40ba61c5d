package wording

import (
	"fmt"
	"time"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const UnlessNodeReturns Fixed = "If the node returns under the same hostname before then, berth does nothing."
const MoveItYourself Fixed = "Remove the cause, and then move the replica yourself."
const RecoveryTried Fixed = "berth has already begun to recover it, and does not try twice. That move was undone, or its request has " +
	"since been deleted."

type RecoveryRefused struct{ Why model.Phrase }

func (f RecoveryRefused) String() string {
	return fmt.Sprintf("berth does not recover it as things stand. %s", f.Why)
}

type RecoverLater struct {
	After  time.Duration
	Target *store.Node
}

func (f RecoverLater) String() string {
	return fmt.Sprintf("ask the database engine once the node has been gone for %s and, if it shows a primary, have KubeBlocks rebuild this "+
		"replica on %s", model.Span(f.After), f.Target.Name)
}

type RecoveryUnproven struct{ Why model.Phrase }

func (f RecoveryUnproven) String() string {
	return fmt.Sprintf("berth does not recover it yet, because %s. It keeps asking.", f.Why)
}

type RecoverySpent struct{ Request *store.Request }

func (f RecoverySpent) String() string {
	return fmt.Sprintf("berth's OpsRequest %s has ended as %s, and berth does not try twice.", f.Request.Name, f.Request.Phase)
}

type ManyNodesGone struct{ Nodes []string }

func (f ManyNodesGone) String() string {
	return fmt.Sprintf("The nodes %s, whose disks are in use, have all gone. That may be a mistake or an outage, so berth leaves the "+
		"recovery to you. Bring them back if you can.", model.List(f.Nodes))
}
