package convert

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
)

type requestObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Type        string `json:"type"`
		ClusterName string `json:"clusterName"`
		Force       bool   `json:"force"`
		Cancel      bool   `json:"cancel"`
		namedParts
		RebuildFrom []rebuildFrom  `json:"rebuildFrom"`
		Restore     *restoreSource `json:"restore"`
		// ClusterRef and RestoreSpec are the names of ClusterName and Restore in 0.8. Release 0.9 takes either.
		ClusterRef  string         `json:"clusterRef"`
		RestoreSpec *restoreSource `json:"restoreSpec"`
	} `json:"spec"`
	Status struct {
		phaseStatus
		Started           metav1.Time                 `json:"startTimestamp"`
		Completed         metav1.Time                 `json:"completionTimestamp"`
		Components        map[string]requestComponent `json:"components"`
		LastConfiguration struct {
			Components map[string]lastScale `json:"components"`
		} `json:"lastConfiguration"`
	} `json:"status"`
}

// namedParts holds the sections of a spec that name components.
type namedParts struct {
	HorizontalScaling []horizontalScaling `json:"horizontalScaling"`
	VerticalScaling   []verticalScaling   `json:"verticalScaling"`
	VolumeExpansion   []volumeExpansion   `json:"volumeExpansion"`
	Start             []namedPart         `json:"start"`
	Stop              []namedPart         `json:"stop"`
	Restart           []namedPart         `json:"restart"`
	Expose            []namedPart         `json:"expose"`
	Reconfigures      []namedPart         `json:"reconfigures"`
	// Reconfigure is the form of Reconfigures before 1.0.
	Reconfigure namedPart `json:"reconfigure"`
	Switchover  []struct {
		namedPart
		Object string `json:"componentObjectName"`
		From   string `json:"instanceName"`
		To     string `json:"candidateName"`
	} `json:"switchover"`
	Upgrade struct {
		Components []upgrade `json:"components"`
	} `json:"upgrade"`
	Custom struct {
		Components []namedPart `json:"components"`
	} `json:"custom"`
}

type namedPart struct {
	Name string `json:"componentName"`
}

type rebuildFrom struct {
	Component string `json:"componentName"`
	InPlace   bool   `json:"inPlace"`
	Backup    string `json:"backupName"`
	Instances []struct {
		Name   string `json:"name"`
		Target string `json:"targetNodeName"`
	} `json:"instances"`
}

type restoreSource struct {
	Name      string `json:"backupName"`
	Namespace string `json:"backupNamespace"`
	Order     string `json:"volumeRestorePolicy"`
	Time      string `json:"restorePointInTime"`
	// OldTime is the name of Time in 0.8.
	OldTime string `json:"restoreTimeStr"`
}

type lastScale struct {
	Replicas *int32              `json:"replicas"`
	Requests corev1.ResourceList `json:"requests"`
	Limits   corev1.ResourceList `json:"limits"`
}

type progress struct {
	ObjectKey string       `json:"objectKey"`
	Status    string       `json:"status"`
	Message   string       `json:"message"`
	Group     string       `json:"group"`
	Action    string       `json:"actionName"`
	Tasks     []actionTask `json:"actionTasks"`
}

func (o *requestObject) fact() (store.Fact, error) {
	fact := &store.Request{
		Meta:      metaOf(&o.Metadata),
		Type:      o.Spec.Type,
		Cluster:   cmp.Or(o.Spec.ClusterName, o.Spec.ClusterRef),
		Phase:     o.Status.Phase,
		Completed: secondsOf(o.Status.Completed),
		Force:     o.Spec.Force,
		Approved:  o.Metadata.Annotations[store.AnnotationApprove] == "true",
		Ledger:    ledgerOf(&o.Metadata),
		Moves:     o.Metadata.Annotations[store.AnnotationMoves],
		MadeFor:   store.Purpose(o.Metadata.Labels[store.LabelMadeFor]),
		Started:   secondsOf(o.Status.Started),
		Cancel:    o.Spec.Cancel,
		Parts:     o.parts(),
		Pending:   o.pending(),
		LastWord:  o.lastWord(),
		Changes:   o.changes(),
		Steps:     o.steps(),
	}
	// KubeBlocks reads only the section that belongs to the type.
	switch o.Spec.Type {
	case "RebuildInstance":
		fact.Rebuilds = o.rebuilds()
	case "Restore":
		if source := cmp.Or(o.Spec.Restore, o.Spec.RestoreSpec); source != nil {
			fact.Backup = &store.Key{Kind: store.KindBackup, Namespace: cmp.Or(source.Namespace, fact.Namespace), Name: source.Name}
			fact.Serial = source.Order == "Serial"
			fact.PointInTime = pointInTime(cmp.Or(source.Time, source.OldTime), requestTimeLayout)
		}
	case "Switchover":
		for _, s := range o.Spec.Switchover {
			fact.Handovers = append(fact.Handovers, store.Handover{From: s.From, To: s.To})
		}
	case "HorizontalScaling", "VerticalScaling":
		fact.Previous = o.previous()
	}
	return fact, nil
}

func (o *requestObject) lastWord() store.LastWord {
	latest := newest(o.Status.Conditions, func(condition) bool { return true })
	if o.Status.Phase == "Failed" {
		return cmp.Or(lastWordOf(o.Status.Conditions), latest)
	}
	return latest
}

func (o *requestObject) parts() []string {
	spec := &o.Spec
	sections := map[string][]namedPart{
		"Start": spec.Start, "Stop": spec.Stop, "Restart": spec.Restart, "Expose": spec.Expose,
		"Reconfiguring": append(spec.Reconfigures, spec.Reconfigure), "Custom": spec.Custom.Components,
	}
	for _, change := range o.changes() {
		sections[spec.Type] = append(sections[spec.Type], namedPart{change.Part})
	}
	for _, from := range spec.RebuildFrom {
		sections["RebuildInstance"] = append(sections["RebuildInstance"], namedPart{from.Component})
	}
	for _, switchover := range spec.Switchover {
		shortName := strings.TrimPrefix(switchover.Object, spec.ClusterName+"-")
		sections["Switchover"] = append(sections["Switchover"], namedPart{cmp.Or(switchover.Name, shortName)})
	}
	var names []string
	for _, part := range sections[spec.Type] {
		if part.Name != "" && !slices.Contains(names, part.Name) {
			names = append(names, part.Name)
		}
	}
	return names
}

var progressKinds = map[string]store.Kind{
	"Pod": store.KindPod, "PVC": store.KindClaim, "Job": store.KindJob, "Component": store.KindComponent,
}

func (o *requestObject) pending() []store.Key {
	var keys []store.Key
	for _, component := range slices.Sorted(maps.Keys(o.Status.Components)) {
		for _, detail := range o.Status.Components[component].Details {
			if key := progressKey(detail.ObjectKey, o.Metadata.Namespace); key.Kind != "" && detail.Status != "Succeed" {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

func (o *requestObject) previous() map[string]store.Scale {
	scales := map[string]store.Scale{}
	for name, last := range o.Status.LastConfiguration.Components {
		scale := store.Scale{Replicas: last.Replicas}
		if asked := (resources{Requests: last.Requests, Limits: last.Limits}).effective(); len(asked) > 0 {
			scale.Requests = new(store.ResourcesOf(asked))
		}
		scales[name] = scale
	}
	return scales
}

func (o *requestObject) rebuilds() []store.RebuildItem {
	var rebuilds []store.RebuildItem
	for _, from := range o.Spec.RebuildFrom {
		details := o.Status.Components[from.Component].Details
		for _, instance := range from.Instances {
			rebuild := store.RebuildItem{Part: from.Component, Instance: instance.Name, Target: instance.Target, InPlace: from.InPlace}
			key := "Pod/" + instance.Name
			if i := slices.IndexFunc(details, func(p progress) bool { return p.ObjectKey == key }); i >= 0 {
				details[i].applyTo(&rebuild)
			}
			if rebuild.InPlace {
				rebuild.Backup = from.Backup
			}
			rebuilds = append(rebuilds, rebuild)
		}
	}
	return rebuilds
}

// inPlaceMessages maps the beginning of each message of an in-place rebuild to its stage. KubeBlocks stores the two
// HandedOver ones only after it has swapped or deleted the claims and deleted the pod, and parses them itself.
var inPlaceMessages = map[string]store.Stage{
	"Start to rebuild pod ":                           store.StagePreparing,
	`Waiting for rebuilding pod "`:                    store.StagePreparing,
	`Waiting for prepareData Restore "`:               store.StagePreparing,
	"Waiting for source PVCs to bind restored PVs":    store.StagePreparing,
	"Waiting for the rebuilding instance to be ready": store.StageHandedOver,
	"Waiting for postReady Restore":                   store.StageHandedOver,
	// Success is taken from the status alone, but its message still shows that the rebuild was in place.
	"Rebuild pod ": store.StageUnknown,
}

var scaleOutMessage = regexp.MustCompile(`^Scaling out a new pod: ([a-z0-9][-a-z0-9.]{0,252}), status: `)

func (p progress) applyTo(rebuild *store.RebuildItem) {
	for prefix, stage := range inPlaceMessages {
		if strings.HasPrefix(p.Message, prefix) {
			rebuild.Stage, rebuild.Unpinned, rebuild.InPlace = stage, !rebuild.InPlace, true
			break
		}
	}
	if match := scaleOutMessage.FindStringSubmatch(p.Message); match != nil && !rebuild.InPlace {
		rebuild.Stage, rebuild.NewPod = store.StageScalingOut, match[1]
	}
	switch p.Status {
	case "Succeed":
		rebuild.Stage = store.StageSucceeded
	case "Failed":
		rebuild.Stage = store.StageFailed
	}
}
