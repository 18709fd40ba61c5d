package wording

import (
	"fmt"

	"github.com/berth/berth/store"
)

const ObjectOfOtherRelease Fixed = "An object of that name is there already, and is not this release's. Find out who uses it before you " +
	"remove it: deleting a definition harms the Clusters that are made from it."
const HelmCutOff Fixed = "An earlier run of Helm was cut off. `helm history` shows the revision to roll back to."
const CheckChartAddress Fixed = "Check that the chart's address can be reached from the cluster."
const ChartLacksKind Fixed = "The chart is for another release of KubeBlocks, or needs a CRD that is not installed."
const InstallSuitingVersion Fixed = "Install a version of the addon that suits this release of KubeBlocks."
const SeeAddonStatus Fixed = "The Addon's own status has the whole error, and KubeBlocks tries again when its spec changes."
const ChartLacksTolerations Fixed = "The pod is from the addon's Helm chart, which does not get the tolerations of KubeBlocks or of its " +
	"installer."
const DatabaseIsEmpty Fixed = "A database that is Running on these volumes is empty. Do not create the claim. Keep clients away, and " +
	"restore into a new cluster."
const HoldsUpSchedule Fixed = "This pod starts a scheduled backup, and that schedule makes no further Backup until it has run."
const SwitchoverTooLate Fixed = "Do not let it run now: a late switchover changes the primary when nobody expects it. End its request, " +
	"and make a new one when you want it."

type AddonFailed struct {
	Addon        *store.Addon
	Uninstalling bool
}

func (f AddonFailed) String() string {
	return "Addon " + f.Addon.Name + " has failed to " +
		either(f.Uninstalling, "uninstall.", "install, so what it provides may be missing or out of date.")
}

type JobOwnerUnseen struct{ Owner store.Key }

func (f JobOwnerUnseen) String() string {
	return fmt.Sprintf("berth cannot see the %s that the Job is for, so it makes no repair.", f.Owner)
}

type JobSuperseded struct{ Addon *store.Addon }

func (f JobSuperseded) String() string {
	return fmt.Sprintf("berth does not let the Job run, because the Addon is %s by now and the Job would do the opposite.", f.Addon.Phase)
}

type TolerationsOfAddon struct{ Addon store.Key }

func (f TolerationsOfAddon) String() string {
	return fmt.Sprintf("Its tolerations are set in spec.install.tolerations of the %s. berth does not edit what Helm owns.", f.Addon)
}

type ClaimToFillGone struct {
	Pod   *store.Pod
	Claim string
}

func (f ClaimToFillGone) String() string {
	return fmt.Sprintf("The data was not restored: pod %s was to fill the claim %s, which is gone.", f.Pod.Name, f.Claim)
}
