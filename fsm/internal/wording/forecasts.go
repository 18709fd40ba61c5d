package wording

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

const WithOneReplica Fixed = "one replica"
const EndUnknown Fixed = "berth cannot tell whether every database pod would then get a node"
const WithParallel Fixed = "volumeRestorePolicy Parallel"
const WithSerial Fixed = "volumeRestorePolicy Serial"
const WithSharedRepository Fixed = "a backup repository that every node can mount"
const WithNetworkVolumes Fixed = "a StorageClass of network volumes"

type NoRepairOfSnapshot struct{ Claim *store.Claim }

func (f NoRepairOfSnapshot) String() string {
	return fmt.Sprintf("berth makes no repair, because the claim %s is to be made from a snapshot of a node's own disk.", f.Claim.Name)
}

type ProofTooLarge struct{ Replicas int }

func (f ProofTooLarge) String() string {
	return fmt.Sprintf("berth makes no repair, because it cannot tell whether every database pod would then get a node: the scheduler has "+
		"more ways to place the %d replicas than berth can check.", f.Replicas)
}

type NoRepair struct{ Why model.Phrase }

func (f NoRepair) String() string {
	return fmt.Sprintf("berth makes no repair, because %s.", f.Why)
}

type RestorePodMisplaced struct {
	Node      *store.Node
	Objection NodeObjection
}

func (f RestorePodMisplaced) String() string {
	return fmt.Sprintf("the scheduler could then put a restore pod on %s, which %s", f.Node.Name, f.Objection)
}

type PopulatorBarred struct {
	Database  *store.Pod
	Node      *store.Node
	Objection NodeObjection
}

func (f PopulatorBarred) String() string {
	return fmt.Sprintf("the scheduler could then put pod %s on %s, where its volume would have to be filled, and that node %s",
		f.Database.Name, f.Node.Name, f.Objection)
}

type RestorePodStranded struct {
	Database  *store.Pod
	Obstacles Obstacles
}

func (f RestorePodStranded) String() string {
	return fmt.Sprintf("the restore pod for %s could still be left with no node: %s", f.Database.Name, f.Obstacles)
}

type DatabaseStranded struct {
	Database  *store.Pod
	Obstacles Obstacles
}

func (f DatabaseStranded) String() string {
	return fmt.Sprintf("the database pod %s could then be left with no node: %s", f.Database.Name, f.Obstacles)
}

// VolumesStrand has the Nodes for which new volumes of a Class could be made.
type VolumesStrand struct {
	Database  *store.Pod
	Nodes     []string
	Obstacles Obstacles
	Class     string
	Reach     placement.ClassReach
}

func (f VolumesStrand) String() string {
	known := fmt.Sprintf("are %s, as the %s shows", f.Reach.Reach, f.Reach.Evidence)
	if f.Reach.Evidence.Name == "" {
		known = "must be taken to be node-local, since it has made none yet"
	}
	return fmt.Sprintf("the new volumes could be made for %s, and the database pod %s would then have no node: %s. The volumes of the "+
		"StorageClass %s %s", model.List(f.Nodes), f.Database.Name, f.Obstacles, f.Class, known)
}

// OtherWays follows "with", and holds ways to restore such as WithSerial.
type OtherWays []Fixed

func (f OtherWays) String() string { return strings.Join(lists.Map(f, Fixed.String), ", or with ") }

// WouldWork may have neither ways nor a node.
type WouldWork struct {
	Ways    OtherWays
	NewNode model.Phrase
}

func (f WouldWork) String() string {
	return strings.TrimSpace(when(f.NewNode != nil, "That pod would fit "+model.Say(f.NewNode)+". ") +
		when(len(f.Ways) > 0, "What would work: restore into a new cluster whose rules name itself, with "+f.Ways.String()+".") +
		when(slices.Contains(f.Ways, WithOneReplica), " `berth check backups` prints the steps to restore one replica and then scale out."))
}
