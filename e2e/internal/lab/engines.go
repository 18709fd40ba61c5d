package lab

import (
	"os"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/e2e/internal/controlplane"
	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/sim"
)

const envEngines = "KUBEBLOCKS_ENGINES"

// BackupSnapshot is the method by which PostgreSQL, Redis, MySQL and MongoDB take a VolumeSnapshot.
const BackupSnapshot = "volume-snapshot"

// Engine is a database as KubeBlocks's own addon defines it. It runs only beside the real manager.
type Engine struct {
	// Name is that of the addon, of its file in KUBEBLOCKS_ENGINES, and of the component that holds the data.
	Name string
	// Replicas is the usual size of that component.
	Replicas int32
	// Primary and Secondary are its roles.
	Primary, Secondary string
	// BackupMethod copies the files of a volume to the repository.
	BackupMethod string

	vouched    bool
	topology   string
	definition string
	// beside are the topology's other components.
	beside []kb.ClusterComponent
}

var (
	PostgreSQL = Engine{
		Name: "postgresql", Replicas: 2, Primary: Primary, Secondary: Secondary, BackupMethod: "pg-basebackup",
		topology: "replication", definition: "postgresql-16",
	}
	// Redis has three sentinels, which must be Running before its own component is made.
	Redis = Engine{
		Name: "redis", Replicas: 2, Primary: Primary, Secondary: Secondary, BackupMethod: "datafile",
		topology: "replication", definition: "redis-7",
		beside: []kb.ClusterComponent{{Name: "redis-sentinel", ComponentDef: "redis-sentinel-7", Workload: kb.Workload{Replicas: 3}}},
	}
	MySQL = Engine{
		Name: "mysql", Replicas: 2, Primary: Primary, Secondary: Secondary, BackupMethod: "xtrabackup",
		topology: "semisync", definition: "mysql-8.0",
	}
	MongoDB = Engine{
		Name: "mongodb", Replicas: 3, Primary: Primary, Secondary: Secondary, BackupMethod: "datafile",
		topology: "replicaset", definition: "mongodb",
	}
	Etcd = Engine{
		Name: "etcd", Replicas: 3, Primary: "leader", Secondary: "follower", BackupMethod: "datafile",
		definition: "etcd-3",
	}
)

// Vouched is the engine with definitions that berth does not recognise, and takes at their owner's word.
// No server runs in a lab, so one that berth would ask gives no answer.
func (e Engine) Vouched() Engine {
	e.vouched = true
	return e
}

// InstallEngines applies the engines' definitions, lets their pods take roles, and gives sim.Network snapshots. Call it once.
func (l *Lab) InstallEngines(engines ...Engine) {
	l.t.Helper()
	folder := os.Getenv(envEngines)
	if !l.Real || folder == "" {
		l.t.Fatalf("the real engines need %s, %s and %s", envEngines, envBin, envCRDs)
	}
	l.playEngines()
	l.Apply(sim.SnapshotClass(sim.Network))
	l.t.Cleanup(sim.StartSnapshots(l.Config, l.log))
	for _, engine := range engines {
		objects, err := controlplane.ReadManifests(filepath.Join(folder, engine.Name+".yaml"))
		l.must(err)
		for _, object := range objects {
			if object.GetKind() == "ConfigMap" { // An addon's other kinds have no namespace.
				object.SetNamespace(kb.Namespace)
			}
			if object.GetKind() == kb.ComponentDefinitions.Name && engine.vouched {
				unstructured.RemoveNestedField(object.Object, "spec", "serviceKind")
				l.must(unstructured.SetNestedField(object.Object, "true", "metadata", "annotations", ReadyHoldsData))
			}
			l.create(object)
		}
	}
	definitions := Of(l, kb.ComponentDefinitions, metav1.NamespaceNone)
	for _, definition := range definitions.List("") {
		definitions.WaitPhase(definition.Name, kb.Available)
	}
}

// Cluster describes a Cluster of the engine's usual size. Each component has volumes of a storage class,
// and a rule that names the Cluster and keeps its replicas on separate nodes. Edit the result for anything more.
func (e Engine) Cluster(key, class string) *kb.Cluster {
	cluster := Database(key, e.Replicas, class, nil)
	own := cluster.Spec.ComponentSpecs[0]
	own.Name, own.ComponentDef = e.Name, e.definition
	cluster.Spec.ComponentSpecs = append([]kb.ClusterComponent{own}, e.beside...)
	for i := range cluster.Spec.ComponentSpecs {
		component := &cluster.Spec.ComponentSpecs[i]
		component.VolumeClaimTemplates = own.VolumeClaimTemplates
		component.SchedulingPolicy = Repel(map[string]string{kb.LabelInstance: cluster.Name, kb.LabelComponent: component.Name})
	}
	if e.topology != "" {
		cluster.Spec.ClusterDef, cluster.Spec.Topology = e.Name, e.topology
	}
	return cluster
}

// RunEngineBackup backs a Running Cluster of an engine up to Repo, by a method of the BackupPolicy that KubeBlocks made for it.
func (l *Lab) RunEngineBackup(name string, cluster *kb.Cluster, method string) *kb.Backup {
	l.t.Helper()
	return l.RunEngineBackupTo(Repo, name, cluster, method)
}

// RunEngineBackupTo is RunEngineBackup for any BackupRepo.
func (l *Lab) RunEngineBackupTo(repo, name string, cluster *kb.Cluster, method string) *kb.Backup {
	l.t.Helper()
	policy := cluster.Name + "-" + cluster.Spec.ComponentSpecs[0].Name + "-backup-policy"
	Of(l, kb.BackupPolicies, cluster.Namespace).WaitPhase(policy, kb.Available)
	backup := l.Backups.Create(&kb.Backup{
		ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: name, Labels: map[string]string{kb.LabelRepo: repo}},
		Spec:       kb.BackupSpec{BackupPolicyName: policy, BackupMethod: method, DeletionPolicy: "Delete"},
	})
	return l.Backups.WaitPhase(Key(backup), kb.Completed)
}
