package kb

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The types of OpsRequest.
const (
	OpsRestore = "Restore"
	OpsRebuild = "RebuildInstance"
)

type OpsRequest struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              OpsSpec   `json:"spec"`
	Status            OpsStatus `json:"status,omitzero"`
}

// Ended reports whether the manager has finished with the request, one way or another.
func (o *OpsRequest) Ended() bool {
	return o.Status.Phase == Succeed || o.Status.Phase == Failed || o.Status.Phase == Aborted
}

type OpsSpec struct {
	Type           string        `json:"type"`
	ClusterName    string        `json:"clusterName"`
	Force          bool          `json:"force,omitempty"`
	TimeoutSeconds int32         `json:"timeoutSeconds,omitempty"`
	Restore        *RestoreFrom  `json:"restore,omitempty"`
	RebuildFrom    []RebuildFrom `json:"rebuildFrom,omitempty"`
}

type RestoreFrom struct {
	BackupName          string `json:"backupName"`
	BackupNamespace     string `json:"backupNamespace,omitempty"`
	VolumeRestorePolicy string `json:"volumeRestorePolicy,omitempty"`
}

type RebuildFrom struct {
	ComponentName string     `json:"componentName"`
	InPlace       bool       `json:"inPlace"`
	BackupName    string     `json:"backupName,omitempty"`
	Instances     []Instance `json:"instances"`
}

type Instance struct {
	Name           string `json:"name"`
	TargetNodeName string `json:"targetNodeName,omitempty"`
}

type OpsStatus struct {
	Phase               string                       `json:"phase,omitempty"`
	Progress            string                       `json:"progress,omitempty"`
	StartTimestamp      metav1.Time                  `json:"startTimestamp,omitzero"`
	CompletionTimestamp metav1.Time                  `json:"completionTimestamp,omitzero"`
	Components          map[string]ComponentProgress `json:"components,omitempty"`
}

type ComponentProgress struct {
	ProgressDetails []Progress `json:"progressDetails,omitempty"`
}

type Progress struct {
	ObjectKey string      `json:"objectKey"`
	Status    string      `json:"status"`
	Message   string      `json:"message,omitempty"`
	StartTime metav1.Time `json:"startTime,omitzero"`
}

type Addon struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              AddonSpec `json:"spec"`
	Status            Status    `json:"status,omitzero"`
}

type AddonSpec struct {
	Type                 string         `json:"type"`
	Helm                 AddonChart     `json:"helm"`
	DefaultInstallValues []AddonInstall `json:"defaultInstallValues"`
	Install              AddonInstall   `json:"install"`
}

type AddonChart struct {
	ChartLocationURL string `json:"chartLocationURL"`
	ChartsImage      string `json:"chartsImage,omitempty"`
}

type AddonInstall struct {
	Enabled bool `json:"enabled"`
}
