package message

import (
	"regexp"
	"strings"
	"sync"
)

// wordings are the phrases that may be kept. A word in angle brackets is one of the blanks. A closing "..." says that
// another program's own words come next, so nothing after the phrase is read.
var wordings = []string{
	// The API server and its admission.
	`exceeded quota: <name>`,
	`failed quota: <name>`,
	`requested: <amounts>`,
	`used: <amounts>`,
	`limited: <amounts>`,
	`must specify <resource>`,
	`<bound> <resource> usage per <scope> is <quantity>`,
	`but <side> is <quantity>`,
	`<resource> max limit to request ratio per <scope> is <quantity>`,
	`No <side> is specified`,
	`violates PodSecurity "<level>"...`,
	`admission webhook "<name>" denied the request...`,
	`failed calling webhook "<name>"...`,
	`ValidatingAdmissionPolicy '<name>' with binding '<name>' denied request...`,
	`<kind> "<name>" not found`,
	`<kind> "<name>" is invalid...`,
	`no PriorityClass with name <name> was found`,
	`unable to create new content in namespace <name> because it is being terminated`,
	`only dynamically provisioned pvc can be resized`,

	// The kubelet.
	`Failed to pull image "<image>"`,
	`Back-off pulling image "<image>"`,
	`Container image "<image>" is not present with pull policy of Never`,
	`Error: <pullError>`,
	`pull access denied`,
	`401 Unauthorized`,
	`403 Forbidden`,
	`429 Too Many Requests`,
	`no match for platform`,
	`no such host`,
	`i/o timeout`,
	`no space left on device`,
	`context deadline exceeded`,
	`Back-off restarting failed container <name>`,
	`<probe> probe failed...`,
	`<probe> probe errored...`,
	`PostStartHook failed...`,
	`Exec lifecycle hook...`,
	`failed to create containerd task...`,
	`Failed to create pod sandbox`,
	`network is not ready`,
	`The node was low on resource: <resource>`,

	// Volumes.
	`<volumeStep> failed for volume "<name>"`,
	`Multi-Attach error for volume "<name>"`,
	`Volume is already used by pod(s) <names>`,
	`Volume is already exclusively attached to one node`,
	`Unable to attach or mount volumes`,
	`driver name <name> not found in the list of registered CSI drivers`,
	`timed out waiting for the condition`,
	`mount failed: exit status <number>...`,
	`failed to provision volume with StorageClass "<name>"`,
	`external provisioner '<provisioner>'`,
	`external provisioner "<provisioner>"`,
	`resize volume "<name>" by resizer "<name>" failed`,
	`rpc error: code = <grpcCode>...`,

	// KubeBlocks: requests.
	`OpsRequest.spec.type=<word> is forbidden when Cluster.status.phase=<word>`,
	`Aborted due to exceeding the specified timeout period`,
	`The opsRequest queue is limited to a size of <number>`,
	`components: [<list>] not found`,
	`instance: [<list>] not found in cluster: <name>`,
	`volumeClaimTemplates: [<list>] not found in component: <name>`,
	`volumeClaimTemplate: [<list>] not support volume expansion in component: <name>`,
	`requested storage size of volumeClaimTemplate "<name>" can not less than status.capacity.storage "<quantity>"`,
	`violates the replica limit for component "<name>"`,
	`please start the cluster before scaling the cluster horizontally`,
	`instance "<name>" is availabled, can not rebuild it`,
	`Due to insufficient available instances, cannot create a new pod for rebuilding instance`,
	`sharding cluster only supports to rebuild instance in place`,
	`the new instance "<name>" is failed`,
	`pod "<name>" rebuild failed, due to the Restore "<name>" is Failed`,
	`the phase of component "<name>" can not be <word>`,
	`the component "<name>" does not define switchover lifecycle action`,
	`the component "<name>" does not have any role`,
	`the pod "<name>" not belongs to the component "<name>"`,
	`pod <name> cannot perform switchover because it does not have a role label`,
	`switchover timeout`,
	`spec.clusterName <name> is not found`,
	`spec.type <word> is not supported by operator`,
	`"spec.<field>" can not be empty`,
	`component "<name>" not found`,
	`component object "<name>" not found`,
	`component spec not found: <name>`,
	`cannot found the component "<name>" in cluster "<name>"`,
	`the replicas of the component "<name>" has been modifeied by another operation`,
	`"scaleIn.replicaChanges" can't be greater than <number> for component "<name>"`,
	`cannot find the instance template "<name>" in component "<name>"`,
	`cannot find the offline instance "<name>" in component "<name>"`,
	`new instance template "<name>" already exists in component "<name>"`,
	`instance "<name>" specified in onlineInstancesToOffline is not online`,
	`instance "<name>" cannot be taken offline`,
	`shards field cannot be used`,
	`violates the shards limit`,
	`restore for horizontalScaling failed`,
	`must be less than or equal to <resource> limit`,
	`resource key is not cpu or memory or hugepages`,
	`Timed out waiting for volume expansion to complete`,
	`expose operation is not supported`,
	`at least one of 'roleSelector' or 'podSelector' must be specified`,
	`spec.expose.services.ports must be specified`,
	`is not supported, you can upgrade the cluster to v1 version`,
	`reconfigure parameter failed`,
	`componentDefinition "<name>" is not support for this operations`,
	`can not find any pod which matches the podSelector`,
	`Cancelled by controller due to the failure of previous OpsRequest "<name>"`,
	`Role probe timeout`,
	`can not found the component "<name>" in the cluster "<name>"`,
	`sharding component <name> does not support scaling out from backup`,
	`can't be greater than the "replicaChanges" for the component`,
	`"replicaChanges" can't be less than`,
	`cannot specify <field> for a sharding component "<name>"`,
	`instances specified in <field> has duplicates`,
	`the backup "<name>" is not a Full or Incremental backup`,
	`the backup "<name>" phase is not Completed`,
	`can not found the pv by the pvc "<name>"`,
	`not supported componnet definition "<name>"`,
	`parent backup <name> is not belong to cluster <name>`,

	// KubeBlocks: definitions, components and parameters.
	`no matched component definition found`,
	`no sharding definition found for the specified name`,
	`the referenced <definition> is <unusable>: <name>`,
	`the matched ComponentVersion is <unusable>: <name>`,
	`cluster API validate error`,
	`specified cluster topology not found`,
	`component <name> not defined in topology <name>`,
	`sharding <name> not defined in topology <name>`,
	`multiple CRD API versions found`,
	`replicas <number> out-of-limit`,
	`shards <number> out-of-limit`,
	`immutable fields can't be updated`,
	`release <name> has no any supported ComponentDefinition`,
	`shrinking the volume is not supported`,
	`not found configmap`,
	`failed to validate updated config...`,
	`connection refused`,
	`is supported for the PVC retention policy`,
	`the issuer shouldn't be nil when the TLS is enabled`,
	`the TLS is enabled but the component definition <name> doesn't support it`,
	`system account <name> not defined in component definition`,
	`referenced account secret has no required credential field`,
	`failed to restore password for system account <name> of component <name>...`,
	`service-ref for <name> is not defined`,
	`service descriptor <name> status is not available`,
	`more than one referent component found`,
	`no matched image found for container <name>`,
	`config/script template has no template specified: <name>`,
	`role selector for service is not defined`,

	// KubeBlocks: lifecycle actions.
	`action: <action>, error...`,
	`executing action <action> at pod <name>...`,
	`pod <name> is unavailable to execute action <action>`,
	`no available pod to execute action <action>`,
	`no available pod to dump data`,
	`has no pods to running the <name> action`,
	`not all replicas are available`,
	`probe code is not 0`,

	// KubeBlocks: backups, restores and addons.
	`backup <name> not found`,
	`backup <name> not found in namespace <name>`,
	`backup <name> status is <word>, only completed backup can be used to restore`,
	`backup repo <name> not found`,
	`backup repo <name> is not ready`,
	`phase of backup "<name>" is not completed`,
	`phase of backupPolicy "<name>" is Unavailable`,
	`the backup "<name>" phase is not Completed`,
	`the backup "<name>" is not a Full or Incremental backup`,
	`missing snapshot annotation in backup <name>`,
	`restore time out of the range for backup "<name>"`,
	`restore failed for backup "<name>"`,
	`failed to get target pods by backup policy <name>/<name>`,
	`no default BackupRepo found`,
	`not found any default backup policy for cluster "<name>"`,
	`cluster "<name>" has multiple default backup policies`,
	`backup method <name> is not supported`,
	`failed to find default backup method`,
	`parent backup <name> is not completed`,
	`fails to get parent backup "<name>" of incremental backup "<name>"`,
	`can not found latest full backup`,
	`can not found latest full or incremental backup`,
	`restore-to-time is out of time range`,
	`invalid timeRange of the backup`,
	`the source targets count of the backup "<name>" must be equal to or less than the count of the shard components`,
	`some backups still refer to this repo`,
	`derived PVCs are still in use`,
	`can not delete the backup if deletionPolicy is Retain`,
	`action <name> failed`,
	`Job has reached the specified backoff limit...`,
	`Job was active longer than specified deadline...`,
	`Pre-check job failed...`,
	`Installation failed, do inspect error from jobs.batch <name>/<name>`,
	`Uninstallation failed, do inspect error from jobs.batch <name>/<name>`,
	`spec.installable.selectors has no matching requirement`,
	`The version of kubeblocks needs to be`,

	// Helm.
	`rendered manifests contain a resource that already exists`,
	`<word> "<name>" exists and cannot be imported into the current release...`,
	`<word> "<name>" in namespace "" exists and cannot be imported into the current release...`,
	`<word> "<name>" in namespace "<name>" exists and cannot be imported into the current release...`,
	`another operation (install/upgrade/rollback) is in progress`,
	`cannot re-use a name that is still in use`,
	`has no deployed releases`,
	`no matches for kind "<word>"`,
	`failed to download`,
	`failed to fetch`,
}

const (
	name     = `[a-z0-9](?:[-a-z0-9.]*[a-z0-9])?`
	quantity = `[0-9]+(?:\.[0-9]+)?(?:[KMGTPE]i|[mkMGTPE])?\b`
	resource = `(?:(?:requests|limits)\.|count/)?(?:cpu|memory|ephemeral-storage|storage|pods|persistentvolumeclaims|services|` +
		`secrets|configmaps|jobs\.batch|nvidia\.com/gpu|hugepages-[0-9]+[MG]i)`
	amount = `(?:` + name + `\.storageclass\.storage\.k8s\.io/)?` + resource + `=` + quantity
	image  = `[a-zA-Z0-9][-\w.]*(?::[0-9]+)?(?:/[-\w.]+)*(?::\w[-\w.]*)?(?:@sha256:[0-9a-f]{64})?`
)

var blanks = strings.NewReplacer(
	"<name>", name,
	"<names>", name+`(?:, `+name+`)*`,
	"<list>", name+`(?:,? `+name+`)*`,
	"<provisioner>", name+`(?:/`+name+`)?`,
	"<image>", image,
	"<word>", `[A-Z][A-Za-z]+`,
	"<number>", `[0-9]{1,4}\b`,
	"<quantity>", quantity,
	"<resource>", resource,
	"<amounts>", amount+`(?:,`+amount+`)*`,
	"<field>", `[a-z][A-Za-z]+`,
	"<definition>", `(?:Cluster|Component|Sharding)Definition`,
	"<unusable>", `(?:unavailable|not up to date)`,
	"<action>", `(?:postProvision|preTerminate|switchover|member(?:Join|Leave)|data(?:Dump|Load)|accountProvision|reconfigure|`+
		`udf-reconfigure[-a-z0-9]*)`,
	"<bound>", `(?:minimum|maximum)`,
	"<side>", `(?:request|limit)`,
	"<scope>", `(?:Container|Pod|PersistentVolumeClaim)`,
	"<level>", `(?:restricted|baseline):(?:latest|v1\.[0-9]+)`,
	"<probe>", `(?:Readiness|Liveness|Startup)`,
	"<pullError>", `(?:ErrImagePull|ImagePullBackOff|InvalidImageName|ErrImageNeverPull)`,
	"<volumeStep>", `(?:MountVolume|AttachVolume|MapVolume)\.[A-Z][A-Za-z]+`,
	"<kind>", `(?:[A-Za-z]+\.[a-z]+\.(?:kubeblocks|k8s)\.io|Pod|pods|Job\.batch|PersistentVolumeClaim|persistentvolumeclaims?|`+
		`Secret|secrets?|ConfigMap|configmaps?|serviceaccounts?|ServiceAccount|Node|nodes|RuntimeClass)`,
	"<grpcCode>", `(?:Canceled|Unknown|InvalidArgument|DeadlineExceeded|NotFound|AlreadyExists|PermissionDenied|ResourceExhausted|`+
		`FailedPrecondition|Aborted|OutOfRange|Unimplemented|Internal|Unavailable|DataLoss|Unauthenticated)`,
)

type phrase struct {
	pattern *regexp.Regexp
	// literal is its longest fixed part, which is far quicker to look for.
	literal string
	last    bool
}

var phrases = sync.OnceValue(func() []phrase {
	blank := regexp.MustCompile(`<\w+>`)
	compiled := make([]phrase, len(wordings))
	for i, wording := range wordings {
		p := &compiled[i]
		wording, p.last = strings.CutSuffix(wording, "...")
		p.pattern = regexp.MustCompile(blanks.Replace(regexp.QuoteMeta(wording)))
		for _, fixed := range blank.Split(wording, -1) {
			if len(fixed) > len(p.literal) {
				p.literal = fixed
			}
		}
	}
	return compiled
})
