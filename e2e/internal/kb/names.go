// Package kb describes as much of the KubeBlocks 1.0 API as the scenarios and the stand-in use.
// It shares nothing with the product, so that a misreading in one shows up against the other.
package kb

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/e2e/internal/kube"
)

var (
	apps           = schema.GroupVersion{Group: "apps.kubeblocks.io", Version: "v1"}
	workloads      = schema.GroupVersion{Group: "workloads.kubeblocks.io", Version: "v1"}
	operations     = schema.GroupVersion{Group: "operations.kubeblocks.io", Version: "v1alpha1"}
	dataProtection = schema.GroupVersion{Group: "dataprotection.kubeblocks.io", Version: "v1alpha1"}
	extensions     = schema.GroupVersion{Group: "extensions.kubeblocks.io", Version: "v1alpha1"}

	ComponentDefinitions = kube.NewKind[ComponentDefinition](apps, "ComponentDefinition", "componentdefinitions")
	ClusterDefinitions   = kube.NewKind[ClusterDefinition](apps, "ClusterDefinition", "clusterdefinitions")
	Clusters             = kube.NewKind[Cluster](apps, "Cluster", "clusters")
	Components           = kube.NewKind[Component](apps, "Component", "components")
	InstanceSets         = kube.NewKind[InstanceSet](workloads, "InstanceSet", "instancesets")
	OpsRequests          = kube.NewKind[OpsRequest](operations, "OpsRequest", "opsrequests")
	ActionSets           = kube.NewKind[ActionSet](dataProtection, "ActionSet", "actionsets")
	BackupPolicies       = kube.NewKind[BackupPolicy](dataProtection, "BackupPolicy", "backuppolicies")
	BackupRepos          = kube.NewKind[BackupRepo](dataProtection, "BackupRepo", "backuprepos")
	Backups              = kube.NewKind[Backup](dataProtection, "Backup", "backups")
	Restores             = kube.NewKind[Restore](dataProtection, "Restore", "restores")
	Addons               = kube.NewKind[Addon](extensions, "Addon", "addons")
)

// Namespace is where the controllers run.
const Namespace = "kb-system"

const (
	LabelName             = "app.kubernetes.io/name"
	LabelInstance         = "app.kubernetes.io/instance"
	LabelManagedBy        = "app.kubernetes.io/managed-by"
	LabelAppComponent     = "app.kubernetes.io/component"
	LabelComponent        = "apps.kubeblocks.io/component-name"
	LabelSharding         = "apps.kubeblocks.io/sharding-name"
	LabelPodName          = "apps.kubeblocks.io/pod-name"
	LabelClaimTemplate    = "apps.kubeblocks.io/vct-name"
	LabelInstanceTemplate = "apps.kubeblocks.io/instance-template"
	LabelWorkload         = "workloads.kubeblocks.io/instance"
	LabelWorkloadManager  = "workloads.kubeblocks.io/managed-by"
	LabelRole             = "kubeblocks.io/role"
	LabelAddon            = "extensions.kubeblocks.io/addon-name"
	LabelRepo             = "dataprotection.kubeblocks.io/backup-repo-name"
	LabelBackup           = "dataprotection.kubeblocks.io/backup-name"
	LabelRestore          = "dataprotection.kubeblocks.io/restore"
	LabelOps              = "operations.kubeblocks.io/ops-name"
	LabelOpsNamespace     = "operations.kubeblocks.io/ops-namespace"
	LabelOpsType          = "operations.kubeblocks.io/ops-type"
)

const (
	AnnotationAPIVersion  = "kubeblocks.io/crd-api-version"
	AnnotationRestore     = "kubeblocks.io/restore-from-backup"
	AnnotationRestoreDone = "kubeblocks.io/restore-done"
	AnnotationSnapshot    = "kubeblocks.io/cluster-snapshot"
	AnnotationPins        = "workloads.kubeblocks.io/node-selector-once"
	AnnotationStopSidecar = "dataprotection.kubeblocks.io/stop-restore-manager"
	AnnotationRebuildFrom = "operations.kubeblocks.io/rebuild-from"
)

// The containers of a restore pod, the variable that names its Backup, and the prefix of the volumes that it fills.
const (
	RestoreContainer    = "restore"
	RestoreSidecar      = "restore-manager"
	EnvBackupName       = "DP_BACKUP_NAME"
	RestoreVolumePrefix = "dp-claim"
)

// Phases, of whichever kinds use them.
const (
	Pending     = "Pending"
	Creating    = "Creating"
	Running     = "Running"
	Updating    = "Updating"
	Deleting    = "Deleting"
	Processing  = "Processing"
	Completed   = "Completed"
	Succeed     = "Succeed"
	Failed      = "Failed"
	Cancelling  = "Cancelling"
	Cancelled   = "Cancelled"
	Available   = "Available"
	Aborted     = "Aborted"
	Enabling    = "Enabling"
	Enabled     = "Enabled"
	Disabling   = "Disabling"
	Disabled    = "Disabled"
	PreChecking = "PreChecking"
	Ready       = "Ready"
)
