package convert

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	volumehelper "k8s.io/component-helpers/storage/volume"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/message"
)

// These are the fields of built-in kinds that a dump holds. Those of KubeBlocks's kinds follow from their shapes.
// TestAReducedObjectGivesTheSameFact fails when a converter comes to read a field that is not here.
var (
	metadataFields = only(
		"name", "namespace", "uid", "resourceVersion", "generation", "labels", "ownerReferences",
		"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
	).with(annotationFields, "annotations")

	annotationFields = only(
		store.AnnotationIgnore, store.AnnotationApprove, store.AnnotationLedger, store.AnnotationPins, annotationQueue, annotationRebuiltBy,
		annotationDefaultClass, annotationBetaDefaultClass, annotationHostNetwork, annotationShardsApart,
		store.AnnotationRecover, store.AnnotationFragile, store.AnnotationMoves, store.AnnotationOfflineInManifest,
		store.AnnotationMove, store.AnnotationAllowSingleCopy, store.AnnotationReadyHoldsData, annotationArgoTracking,
		store.AnnotationLetGo, store.AnnotationOnDrain, annotationTermination,
		corev1.BetaStorageClassAnnotation, volumehelper.AnnBindCompleted, volumehelper.AnnSelectedNode,
		store.AnnotationAPI, store.AnnotationSkipPreTerminate, annotationProvisioned, annotationPreTerminated,
	).with(text(reduceRestoreAnnotation), annotationRestore).with(text(reduceSnapshot), annotationSnapshot).
		with(text(reduceReplicasAnnotation), annotationReplicas).with(appliedSizes{}, corev1.LastAppliedConfigAnnotation)

	conditionFields = only("type", "status", "lastTransitionTime").with(freeText["reason"], "reason")

	nodeFields = fields{
		"spec":   only("unschedulable", "taints"),
		"status": only("allocatable").with(conditionFields, "conditions"),
	}

	containerFields = only("name", "resources", "restartPolicy").
			with(text(message.Image), "image").
			with(only("name", "containerPort", "hostPort", "hostIP", "protocol"), "ports").
			with(fields{}, "restartPolicyRules")
	attachableFields = fields{}.with(fields{},
		"awsElasticBlockStore", "azureDisk", "azureFile", "cinder", "gcePersistentDisk", "iscsi", "portworxVolume", "rbd", "vsphereVolume")
	podSpecFields = only(
		"nodeName", "schedulerName", "nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "resources", "overhead",
		"hostNetwork", "hostUsers", "os", "runtimeClassName", "resourceClaims", "schedulingGates", "schedulingGroup",
	).with(containerFields, "containers", "initContainers").
		with(attachableFields.with(nil, "name", "persistentVolumeClaim").with(fields{}, "ephemeral"), "volumes")
	stateFields = fields{}.with(only("startedAt", "finishedAt", "exitCode").with(freeText["reason"], "reason"),
		"waiting", "running", "terminated")
	containerStatusFields = only("name", "ready", "started", "restartCount", "resources", "allocatedResources").
				with(stateFields, "state", "lastState")
	podFields = fields{
		"spec": podSpecFields,
		"status": only("phase", "nominatedNodeName", "resources", "allocatedResources", "nodeAllocatableResourceClaimStatuses").
			with(freeText["reason"], "reason").
			with(conditionFields, "conditions").
			with(containerStatusFields, "containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"),
	}

	jobFields = fields{
		"spec":   only("suspend").with(fields{"spec": fields{"containers": only("name")}}, "template"),
		"status": only("active", "succeeded", "failed", "uncountedTerminatedPods", "completionTime").with(conditionFields, "conditions"),
	}

	claimFields = fields{
		"spec": nil,
		"status": only("phase", "capacity", "allocatedResourceStatuses").
			with(conditionFields.with(freeText["message"], "message"), "conditions"),
	}
	// The attributes of a volume and the parameters of a class can hold keys and passwords.
	volumeFields = fields{
		"spec": attachableFields.with(nil, "storageClassName", "nodeAffinity", "persistentVolumeReclaimPolicy").with(only("driver"), "csi").
			with(nil, "capacity", "accessModes", "volumeMode", "volumeAttributesClassName").
			with(only("namespace", "name", "uid"), "claimRef").with(fields{}, "hostPath"),
		"status": only("phase"),
	}
	storageClassFields = only("provisioner", "volumeBindingMode", "allowedTopologies", "allowVolumeExpansion").
				with(only("dataLocality"), "parameters")
	driverFields     = fields{"spec": only("storageCapacity")}
	csiNodeFields    = fields{"spec": fields{"drivers": only("name", "allocatable", "topologyKeys")}}
	capacityFields   = only("storageClassName", "nodeTopology", "capacity", "maximumVolumeSize")
	attachmentFields = fields{"spec": only("attacher", "nodeName").with(only("persistentVolumeName"), "source")}

	eventFields = only("type", "reason", "involvedObject", "count", "firstTimestamp", "lastTimestamp", "eventTime", "series").
			with(freeText["message"], "message")
)

// reduceRestoreAnnotation keeps what is restored and how, and not the encrypted passwords or the env values beside them.
func reduceRestoreAnnotation(text string) string {
	var sources map[string]map[string]string
	if json.Unmarshal([]byte(text), &sources) != nil {
		return ""
	}
	kept := []string{"name", "namespace", "volumeRestorePolicy", "restoreTime"}
	for _, source := range sources {
		maps.DeleteFunc(source, func(key, _ string) bool { return !slices.Contains(kept, key) })
	}
	return encoded(sources)
}

// reduceSnapshot keeps of a Backup's copy of its Cluster what would be kept of the Cluster.
func reduceSnapshot(text string) string {
	var cluster any
	if decode([]byte(text), new(clusterObject)) != nil || kjson.Unmarshal([]byte(text), &cluster) != nil {
		return ""
	}
	return encoded(fieldsOf(reflect.TypeFor[clusterObject]()).apply(cluster))
}

func encoded(decoded any) string {
	text, err := json.Marshal(decoded)
	utilruntime.Must(err) // it was JSON before
	return string(text)
}
