package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/message"
)

const (
	// annotationSnapshot holds a copy of the Cluster that was backed up, in the version of its day.
	annotationSnapshot = "kubeblocks.io/cluster-snapshot"
	labelBackupType    = "dataprotection.kubeblocks.io/backup-type"
	labelSourceUID     = "dataprotection.kubeblocks.io/cluster-uid"
	// labelRequest was labelOldRequest before 1.0.
	labelRequest    = "operations.kubeblocks.io/ops-name"
	labelOldRequest = "ops.kubeblocks.io/ops-name"
	// maxTargets bounds the claim names that one Restore expands to.
	maxTargets = 10_000
)

type backupObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Method string `json:"backupMethod"`
		Parent string `json:"parentBackupName"`
	} `json:"spec"`
	Status struct {
		Phase     string      `json:"phase"`
		Failure   string      `json:"failureReason"`
		Claim     string      `json:"persistentVolumeClaimName"`
		Completed metav1.Time `json:"completionTimestamp"`
		Started   metav1.Time `json:"startTimestamp"`
		Range     struct {
			Start metav1.Time `json:"start"`
			End   metav1.Time `json:"end"`
		} `json:"timeRange"`
		Method struct {
			ActionSet     string         `json:"actionSetName"`
			Snapshots     bool           `json:"snapshotVolumes"`
			TargetVolumes *targetVolumes `json:"targetVolumes"`
		} `json:"backupMethod"`
		Parent  string     `json:"parentBackupName"`
		Repo    string     `json:"backupRepoName"`
		Targets []struct{} `json:"targets"`
	} `json:"status"`
}

type targetVolumes struct {
	Volumes []string `json:"volumes"`
	Mounts  []struct {
		Name string `json:"name"`
	} `json:"volumeMounts"`
}

func (t *targetVolumes) names() []string {
	if t == nil {
		return nil
	}
	names := slices.Clone(t.Volumes)
	for _, mount := range t.Mounts {
		names = append(names, mount.Name)
	}
	return names
}

func (o *backupObject) fact() (store.Fact, error) {
	fact := &store.Backup{Meta: metaOf(&o.Metadata), Phase: o.Status.Phase, RepoClaim: o.Status.Claim, Ledger: ledgerOf(&o.Metadata)}
	fact.Schedule = o.Metadata.Labels["dataprotection.kubeblocks.io/backup-schedule"]
	fact.HasVolumes = o.Status.Method.TargetVolumes != nil
	fact.Component = cmp.Or(o.Metadata.Labels[store.LabelSharding], o.Metadata.Labels[store.LabelComponent])
	fact.Continuous = o.Metadata.Labels[labelBackupType] == "Continuous"
	fact.Completed = secondsOf(o.Status.Completed)
	fact.Method, fact.Repo, fact.ActionSet = o.Spec.Method, o.Status.Repo, o.Status.Method.ActionSet
	fact.Volumes, fact.VolumeSnapshots = o.Status.Method.TargetVolumes.names(), o.Status.Method.Snapshots
	fact.Shards = int32(len(o.Status.Targets))
	fact.From = cmp.Or(secondsOf(o.Status.Range.Start), secondsOf(o.Status.Started))
	fact.Until, fact.DeletedAt = cmp.Or(secondsOf(o.Status.Range.End), fact.Completed), deletionOf(&o.Metadata)
	labels := o.Metadata.Labels
	fact.SourceUID, fact.Request = labels[labelSourceUID], cmp.Or(labels[labelRequest], labels[labelOldRequest])
	kind := labels[labelBackupType]
	fact.Base = kind == "Full" || kind == "Incremental"
	if kind == "Incremental" || kind == "Differential" {
		fact.Parent = o.Spec.Parent
	}
	fact.Parent = cmp.Or(o.Status.Parent, fact.Parent)
	if o.Status.Failure != "" {
		fact.LastWord = store.LastWord{Reason: "Failed", Message: message.Keep(o.Status.Failure), At: fact.Completed}
	}
	var snapshot clusterObject
	if decode([]byte(o.Metadata.Annotations[annotationSnapshot]), &snapshot) == nil && snapshot.Metadata.Name != "" {
		fact.HasSnapshot = true
		source := &snapshot.Metadata
		fact.Source = store.Key{Kind: store.KindCluster, Namespace: cmp.Or(source.Namespace, fact.Namespace), Name: source.Name}
		fact.Cluster = snapshot.specFact()
		fact.Policies, fact.Cluster.Policies = fact.Cluster.Policies, nil
	} else if name := o.Metadata.Labels[store.LabelCluster]; name != "" {
		fact.Source = store.Key{Kind: store.KindCluster, Namespace: fact.Namespace, Name: name}
	}
	return fact, nil
}

type repoObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Status   phaseStatus       `json:"status"`
}

func (o *repoObject) fact() (store.Fact, error) {
	fact := &store.BackupRepo{Meta: metaOf(&o.Metadata), Phase: o.Status.Phase, Ledger: ledgerOf(&o.Metadata)}
	fact.LastWord, fact.DeletedAt = lastWordOf(o.Status.Conditions), deletionOf(&o.Metadata)
	return fact, nil
}

type restoreObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Backup struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		} `json:"backup"`
		Time        string       `json:"restoreTime"`
		PrepareData *prepareData `json:"prepareDataConfig"`
	} `json:"spec"`
	Status struct {
		phaseStatus
		Completed metav1.Time `json:"completionTimestamp"`
		Actions   struct {
			PostReady   []restoreAction `json:"postReady"`
			PrepareData []restoreAction `json:"prepareData"`
		} `json:"actions"`
	} `json:"status"`
}

type restoreAction struct {
	ObjectKey string `json:"objectKey"`
	Status    string `json:"status"`
}

type prepareData struct {
	Policy   store.Policy   `json:"schedulingSpec"`
	Order    string         `json:"volumeClaimRestorePolicy"`
	Claims   []restoreClaim `json:"volumeClaims"`
	Template *struct {
		Replicas      int32          `json:"replicas"`
		StartingIndex int32          `json:"startingIndex"`
		Claims        []restoreClaim `json:"templates"`
	} `json:"volumeClaimsTemplate"`
}

type restoreClaim struct {
	Metadata struct {
		Name   string            `json:"name"`
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
}

func (o *restoreObject) fact() (store.Fact, error) {
	fact := &store.Restore{
		Meta:   metaOf(&o.Metadata),
		Labels: store.LabelsOf(o.Metadata.Labels),
		Owner:  ownerOf(&o.Metadata),
		Phase:  o.Status.Phase,
		Backup: store.Key{Kind: store.KindBackup, Namespace: cmp.Or(o.Spec.Backup.Namespace, o.Metadata.Namespace), Name: o.Spec.Backup.Name},
		Progressed: slices.ContainsFunc(o.Status.Actions.PrepareData, func(action restoreAction) bool {
			return action.Status == "Completed" || action.Status == "Failed"
		}),
		Completed:   secondsOf(o.Status.Completed),
		PointInTime: pointInTime(o.Spec.Time),
		LastWord:    lastWordOf(o.Status.Conditions),
	}
	for _, action := range slices.Concat(o.Status.Actions.PrepareData, o.Status.Actions.PostReady) {
		if job, isJob := strings.CutPrefix(action.ObjectKey, "Job/"); isJob && action.Status == "Failed" {
			fact.FailedJobs = append(fact.FailedJobs, job)
		}
	}
	prepare := o.Spec.PrepareData
	if prepare == nil {
		return fact, nil
	}
	fact.PreparesData, fact.Policy, fact.Serial = true, prepare.Policy, prepare.Order == "Serial"
	if prepare.Template != nil && len(prepare.Template.Claims) > 0 {
		fact.Template = prepare.Template.Claims[0].Metadata.Labels[store.LabelTemplate]
	}
	var err error
	fact.Targets, err = prepare.targets()
	return fact, err
}

// targets groups claims as KubeBlocks makes Jobs: one Job, or one for each replica of the template, and every Job
// mounts the plain claims too.
func (p *prepareData) targets() ([][]string, error) {
	var common []string
	for _, claim := range p.Claims {
		common = append(common, claim.Metadata.Name)
	}
	if p.Template == nil || len(common)+len(p.Template.Claims) == 0 {
		if len(common) == 0 {
			return nil, nil
		}
		return [][]string{common}, nil
	}
	if int64(p.Template.Replicas)*int64(len(common)+len(p.Template.Claims)) > maxTargets {
		return nil, fmt.Errorf("it fills more than %d claims", maxTargets)
	}
	var groups [][]string
	for i := range int64(p.Template.Replicas) {
		group := slices.Clone(common)
		for _, claim := range p.Template.Claims {
			group = append(group, fmt.Sprintf("%s-%d", claim.Metadata.Name, int64(p.Template.StartingIndex)+i))
		}
		groups = append(groups, group)
	}
	return groups, nil
}
