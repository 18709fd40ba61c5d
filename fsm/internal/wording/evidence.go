package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const CauseUnknown Fixed = "berth does not recognise the cause."
const SeeStatusAndLog Fixed = "Its full status, and the log of KubeBlocks's controller, may say more."
const CorrectCluster Fixed = "Correct the Cluster, or install what it names. KubeBlocks then goes on by itself."

type EventSays struct {
	About store.Fact
	Event *store.Event
}

func (f EventSays) String() string {
	return "An Event on " + titled(f.About) + " says: " + quote(f.Event.Reason, f.Event.Message) + "."
}

type StatusSays struct {
	About store.Fact
	Word  store.LastWord
}

func (f StatusSays) String() string {
	return "The status of " + titled(f.About) + " says: " + quote(f.Word.Reason, f.Word.Message) + "."
}

func quote(reason, message string) string {
	switch {
	case message == "":
		return reason
	case reason == "", reason == "Warning":
		return message
	}
	return reason + " (" + message + ")"
}

type NotActedOn struct {
	About store.Fact
	Why   model.Phrase
}

func (f NotActedOn) String() string {
	return fmt.Sprintf("KubeBlocks does not go on with %s. %s", titled(f.About), f.Why)
}

type SpecRefused struct {
	About   store.Fact
	Message string
}

func (f SpecRefused) String() string {
	return fmt.Sprintf("KubeBlocks refuses the spec of %s: %s.", titled(f.About), f.Message)
}

type OldAPIIgnored struct{ About store.Fact }

func (f OldAPIIgnored) String() string {
	return fmt.Sprintf("KubeBlocks 1.0 and later ignore %s, because its annotation %s still says v1alpha1.", titled(f.About),
		store.AnnotationAPI)
}

type ConvertCluster struct{ Cluster string }

func (f ConvertCluster) String() string {
	return fmt.Sprintf("Only the controllers of 0.9 act on it, and none has. Its pods keep running. Start those controllers, or take a "+
		"Backup and convert the Cluster with `kbcli cluster upgrade-to-v1 %s`, which may restart its pods. Do not just edit the annotation: "+
		"the spec must be converted too.", f.Cluster)
}
