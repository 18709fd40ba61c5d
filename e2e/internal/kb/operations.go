package kb

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The types of OpsRequest.
const (
	OpsRestore    = "Restore"
	OpsRebuild    = "RebuildInstance"
	OpsScale      = "HorizontalScaling"
	OpsSwitchover = "Switchover"
)

type OpsRequest struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              OpsSpec   `json:"spec"`
	Status            OpsStatus `json:"status,omitzero"`
}

// Ended reports whether the manager has finished with the request, one way or another.
func (o *OpsRequest) Ended() bool {
	return slices.Contains([]string{Succeed, Failed, Aborted, Cancelled}, o.Status.Phase)
}

type OpsSpec struct {
	Type           string        `json:"type"`
	ClusterName    string        `json:"clusterName"`
	Force          bool          `json:"force,omitempty"`
	TimeoutSeconds int32         `json:"timeoutSeconds,omitempty"`
	Restore        *RestoreFrom  `json:"restore,omitempty"`
	RebuildFrom    []RebuildFrom `json:"rebuildFrom,omitempty"`
	Scaling        []Scaling     `json:"horizontalScaling,omitempty"`
	Switchover     []Switchover  `json:"switchover,omitempty"`
	Cancel         bool          `json:"cancel,omitempty"`
}

type Switchover struct {
	ComponentName string `json:"componentName"`
	InstanceName  string `json:"instanceName"`
	CandidateName string `json:"candidateName,omitempty"`
}

type Scaling struct {
	ComponentName string   `json:"componentName"`
	ScaleOut      ScaleOut `json:"scaleOut"`
}

type ScaleOut struct {
	ReplicaChanges int32 `json:"replicaChanges"`
}

// LastConfiguration is what a request found, and goes back to if it is cancelled.
type LastConfiguration struct {
	Components map[string]LastComponent `json:"components,omitempty"`
}

type LastComponent struct {
	Replicas int32 `json:"replicas"`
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
	Conditions          []metav1.Condition           `json:"conditions,omitempty"`
	Components          map[string]ComponentProgress `json:"components,omitempty"`
	LastConfiguration   LastConfiguration            `json:"lastConfiguration,omitzero"`
}

type ComponentProgress struct {
	ProgressDetails []Progress `json:"progressDetails,omitempty"`
}

type Progress struct {
	ObjectKey string      `json:"objectKey"`
	Group     string      `json:"group,omitempty"`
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
