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
	`components: [<names>] not found`,
	`instance: [<names>] not found in cluster: <name>`,
	`volumeClaimTemplates: [<names>] not found in component: <name>`,
	`volumeClaimTemplate: [<names>] not support volume expansion in component: <name>`,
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
	`action <name> failed`,
	`Job has reached the specified backoff limit...`,
	`Job was active longer than specified deadline...`,
	`Pre-check job failed...`,
	`Installation failed, do inspect error from jobs.batch <name>/<name>`,
	`spec.installable.selectors has no matching requirement`,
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
	"<provisioner>", name+`(?:/`+name+`)?`,
	"<image>", image,
	"<word>", `[A-Z][A-Za-z]+`,
	"<number>", `[0-9]{1,4}\b`,
	"<quantity>", quantity,
	"<resource>", resource,
	"<amounts>", amount+`(?:,`+amount+`)*`,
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
