package kb

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The orders in which a Restore fills its volumes.
const (
	Parallel = "Parallel"
	Serial   = "Serial"
)

// RestoreSource is one value of the restore annotation, whose keys are component or sharding names.
type RestoreSource struct {
	Name                string `json:"name"`
	Namespace           string `json:"namespace,omitempty"`
	VolumeRestorePolicy string `json:"volumeRestorePolicy,omitempty"`
	ConnectionPassword  string `json:"connectionPassword,omitempty"`
}

type ActionSet struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Backup struct {
			BackupData struct {
				RunOnTargetPodNode bool `json:"runOnTargetPodNode"`
			} `json:"backupData"`
		} `json:"backup"`
		Restore struct {
			PrepareData *struct{} `json:"prepareData,omitempty"`
		} `json:"restore"`
	} `json:"spec"`
}

type BackupRepo struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              BackupRepoSpec `json:"spec"`
	Status            struct {
		Phase         string `json:"phase,omitempty"`
		BackupPVCName string `json:"backupPVCName,omitempty"`
	} `json:"status,omitzero"`
}

type BackupRepoSpec struct {
	StorageProviderRef string            `json:"storageProviderRef"`
	AccessMethod       string            `json:"accessMethod"`
	PVReclaimPolicy    string            `json:"pvReclaimPolicy"`
	VolumeCapacity     string            `json:"volumeCapacity,omitempty"`
	Config             map[string]string `json:"config,omitempty"`
}

type BackupPolicy struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              BackupPolicySpec `json:"spec"`
	Status            Status           `json:"status,omitzero"`
}

type BackupPolicySpec struct {
	BackupRepoName string         `json:"backupRepoName"`
	Target         *BackupTarget  `json:"target,omitempty"`
	Targets        []BackupTarget `json:"targets,omitempty"`
	BackupMethods  []BackupMethod `json:"backupMethods"`
}

type BackupTarget struct {
	Name        string               `json:"name,omitempty"`
	PodSelector metav1.LabelSelector `json:"podSelector"`
}

type BackupMethod struct {
	Name            string `json:"name"`
	ActionSetName   string `json:"actionSetName"`
	SnapshotVolumes bool   `json:"snapshotVolumes"`
	TargetVolumes   struct {
		VolumeMounts []corev1.VolumeMount `json:"volumeMounts,omitempty"`
	} `json:"targetVolumes"`
}

type Backup struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              BackupSpec   `json:"spec"`
	Status            BackupStatus `json:"status,omitzero"`
}

type BackupSpec struct {
	BackupPolicyName string `json:"backupPolicyName"`
	BackupMethod     string `json:"backupMethod"`
	DeletionPolicy   string `json:"deletionPolicy,omitempty"`
}

type BackupStatus struct {
	Phase                     string         `json:"phase,omitempty"`
	BackupRepoName            string         `json:"backupRepoName,omitempty"`
	PersistentVolumeClaimName string         `json:"persistentVolumeClaimName,omitempty"`
	BackupMethod              *BackupMethod  `json:"backupMethod,omitempty"`
	Targets                   []BackupTarget `json:"targets,omitempty"`
}

type Restore struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              RestoreSpec   `json:"spec"`
	Status            RestoreStatus `json:"status,omitzero"`
}

type RestoreSpec struct {
	Backup            BackupRef          `json:"backup"`
	PrepareDataConfig *PrepareDataConfig `json:"prepareDataConfig,omitempty"`
	ReadyConfig       *struct{}          `json:"readyConfig,omitempty"`
}

type BackupRef struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

type PrepareDataConfig struct {
	SchedulingSpec           SchedulingPolicy `json:"schedulingSpec"`
	VolumeClaimRestorePolicy string           `json:"volumeClaimRestorePolicy"`
	VolumeClaims             []RestoreClaim   `json:"volumeClaims,omitempty"`
	VolumeClaimsTemplate     *RestoreClaims   `json:"volumeClaimsTemplate,omitempty"`
}

type RestoreClaims struct {
	Replicas  int32          `json:"replicas"`
	Templates []RestoreClaim `json:"templates"`
}

type RestoreClaim struct {
	Metadata        metav1.ObjectMeta                `json:"metadata"`
	VolumeClaimSpec corev1.PersistentVolumeClaimSpec `json:"volumeClaimSpec"`
	VolumeSource    string                           `json:"volumeSource,omitempty"`
}

type RestoreStatus struct {
	Phase   string `json:"phase,omitempty"`
	Actions struct {
		PrepareData []RestoreAction `json:"prepareData,omitempty"`
	} `json:"actions,omitzero"`
}

type RestoreAction struct {
	Name       string `json:"name"`
	BackupName string `json:"backupName"`
	ObjectKey  string `json:"objectKey"`
	Status     string `json:"status"`
}
