package wording

import (
	"cmp"
	"fmt"

	"github.com/berth/berth/store"
)

const RemoveRejectedPin Fixed = "berth never writes a pin here. Removing it gets the workload going again, on any node."
const NoRejectedPinNow Fixed = "berth never writes a pin here, and there is none for this pod at present, so the pod may get any node. " +
	"If KubeBlocks writes one, berth gives the command that removes it."
const ReleasePin Fixed = "release the pin"
const ReleasePinAndDelete Fixed = "release the pin and delete the pod, which never ran, so that KubeBlocks makes it again without one"
const PinMayBeWanted Fixed = "A person may have written the pin, so berth leaves it."
const ReleaseAndDeleteIfUnwanted Fixed = "If nobody wants it, release it and delete the pod."
const ReleaseIfUnwanted Fixed = "If nobody wants it, release it."
const UnfitWithoutPin Fixed = "Without the pin it would fit no node either"

type PinRejected struct{ Workload *store.Workload }

func (f PinRejected) String() string {
	return fmt.Sprintf("InstanceSet %s has enableInstanceAPI, so KubeBlocks rejects the pin that a rebuild onto a target writes, and stops "+
		"working on that InstanceSet.", f.Workload.Name)
}

type PinSpent struct{ Pod *store.Pod }

func (f PinSpent) String() string {
	return fmt.Sprintf("Pod %s is on its target, %s, but KubeBlocks will never clear its pin, because that node's hostname label differs "+
		"from its name.", f.Pod.Name, f.Pod.Node)
}

// pinOrigin takes nil for a request that no longer exists.
func pinOrigin(from *store.Request) string {
	if from == nil {
		return "a rebuild that has been deleted"
	}
	return fmt.Sprintf("OpsRequest %s, which has ended (%s)", from.Name, cmp.Or(from.Phase, "-"))
}

type HeldByLeftPin struct {
	Pod      *store.Pod
	Hostname string
	From     *store.Request
	// Objection is nil if no node has the hostname.
	Objection *NodeObjection
}

func (f HeldByLeftPin) String() string {
	where := "No node has that hostname."
	if f.Objection != nil {
		where = fmt.Sprintf("That node %s.", f.Objection)
	}
	return fmt.Sprintf("Pod %s is pinned to the hostname %s by %s. %s", f.Pod.Name, f.Hostname, pinOrigin(f.From), where)
}

type PinAbandoned struct {
	Workload      *store.Workload
	Pod, Hostname string
	From          *store.Request
}

func (f PinAbandoned) String() string {
	return fmt.Sprintf("InstanceSet %s still pins the next pod %s to the hostname %s, for %s.", f.Workload.Name, f.Pod, f.Hostname,
		pinOrigin(f.From))
}

type PinsKeptDuring struct{ Request *store.Request }

func (f PinsKeptDuring) String() string {
	return fmt.Sprintf("berth releases no pin of this component while OpsRequest %s is unfinished.", f.Request.Name)
}

type PinUnclaimed struct {
	Workload      *store.Workload
	Pod, Hostname string
}

func (f PinUnclaimed) String() string {
	return fmt.Sprintf("InstanceSet %s pins the next pod %s to the hostname %s, and berth knows of no rebuild that asked for that.",
		f.Workload.Name, f.Pod, f.Hostname)
}

type HeldByUnclaimedPin struct {
	Pod, Hostname string
	Obstacles     Obstacles
}

func (f HeldByUnclaimedPin) String() string {
	return fmt.Sprintf("Pod %s is pinned to the hostname %s, which no known rebuild asked for, and cannot be scheduled: %s.", f.Pod,
		f.Hostname, f.Obstacles)
}
