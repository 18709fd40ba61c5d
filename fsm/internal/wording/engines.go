package wording

import (
	"fmt"

	"github.com/berth/berth/store"
)

const WorkloadUnseen Fixed = "berth sees no Component or no InstanceSet for it, without which it cannot send a pod to a chosen node."
const DefinitionUnseen Fixed = "berth does not see its ComponentDefinition, so it cannot tell which database engine this is."
const ZooKeeperUnasked Fixed = "berth cannot ask ZooKeeper which servers hold the data. A server that is rebuilt in place keeps its ID " +
	"and copies from the leader. Check with the command srvr that the others are a leader and its followers at the same Zxid."
const KeeperUnasked Fixed = "berth cannot ask ClickHouse Keeper which servers hold the data. Check with the command mntr that the others " +
	"are a leader and its synced followers."
const KafkaUnasked Fixed = "berth cannot ask Kafka which brokers hold the data, and by default a partition is on one broker alone. Check " +
	"with kafka-topics.sh --describe that each partition of this broker has another in Isr, and reassign those that have none."
const KafkaControllersUnasked Fixed = "berth cannot ask Kafka's controllers which of them hold the metadata. Check with " +
	"kafka-metadata-quorum.sh that the others are a majority, with no lag."
const VotersInPlace Fixed = "Scaling this engine would change which of its servers vote, so the replica is rebuilt in place."
const EtcdInPlace Fixed = "An empty etcd member never starts by itself, so berth removes the member and adds it again."
const MySQLInPlace Fixed = "An empty MySQL replica could only replay binlogs, and old ones are purged. So it is rebuilt from a Backup " +
	"whose binlogs the primary still has, and berth takes a fresh Backup first if there is none."
const RedisClusterInPlace Fixed = "An empty Redis Cluster replica would stay a second, empty primary. So it is rebuilt from a Backup of " +
	"the method backup-for-rebuild-instance, which berth takes first."
const SentinelInPlace Fixed = "An empty Sentinel monitors nothing, so berth registers the primary with it, and has the others forget the " +
	"old one."

type EngineNotKnown struct{ Definition *store.ComponentDefinition }

func (f EngineNotKnown) String() string {
	return fmt.Sprintf("berth does not know how to ask the engine of ComponentDefinition %s which replicas hold the data. If you know that "+
		"a Ready replica with a role holds all of it, and that an empty one fills itself, annotate that definition %s=true.", f.Definition.Name,
		store.AnnotationReadyHoldsData)
}

type NoWatchers struct {
	Engine, Watcher string
	Component       *store.Component
}

func (f NoWatchers) String() string {
	return fmt.Sprintf("This %s has no %s, so there is no safe handover, and a replica that starts empty may become the primary. %s", f.Engine,
		f.Watcher, MoveByBackup{f.Component})
}

type NothingToWatch struct{ Engine, Watched string }

func (f NothingToWatch) String() string {
	return fmt.Sprintf("This %s has no %s in its Cluster, so berth cannot tell a new one what to monitor. You would have to register it "+
		"yourself.", f.Engine, f.Watched)
}

// MoveByBackup says how a person moves a database that berth cannot.
type MoveByBackup struct{ Component *store.Component }

func (f MoveByBackup) String() string {
	return fmt.Sprintf("To move it, stop its writers, run `kbcli cluster backup %[1]s --namespace=%[2]s --name=%[1]s-move`, and once that "+
		"Backup is Completed, `kbcli cluster restore NEW-NAME --namespace=%[2]s --backup=%[1]s-move` with the node cordoned.",
		f.Component.Labels.Get(store.LabelCluster), f.Component.Namespace)
}
