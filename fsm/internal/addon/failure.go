package addon

import (
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// hasFailed leaves out an Addon that nobody has asked for, and that merely does not suit this KubeBlocks.
func hasFailed(addon *store.Addon) bool {
	tried := strings.Contains(strings.ToLower(addon.LastWord.Reason), "installationfailed")
	return addon.Phase == kubeblocks.Failed && !addon.Unobserved && (addon.Enabled || tried)
}

// observeAddon covers an Addon that KubeBlocks has given up on. While it has a Job at work, that Job's operation speaks.
func observeAddon(v *view.View, addon *store.Addon) observation {
	o := about(v, addon.Name, nil)
	if o.ended = !hasFailed(addon); o.ended {
		return o
	}
	if slices.ContainsFunc(v.Snap.AddonJobs(addon.Name), func(job *store.Job) bool { return !job.Finished && !job.Deleting }) {
		o.Interest = machine.Dormant
	}
	o.failed, o.Wait = true, model.WaitFor(addon.LastWord.At, model.Textf("a person, since it has failed"))
	return o
}

// helmRemedies are for the errors of Helm that name their own cause.
var helmRemedies = []struct{ phrase, remedy string }{
	{"cannot be imported", "An object of that name is there already, and is not this release's. Find out who uses it before you " +
		"remove it: deleting a definition harms the Clusters that are made from it."},
	{"another operation", "An earlier run of Helm was cut off. `helm history` shows the revision to roll back to."},
	{"failed to download", "Check that the chart's address can be reached from the cluster."},
	{"failed to fetch", "Check that the chart's address can be reached from the cluster."},
	{"no matches for kind", "The chart is for another release of KubeBlocks, or needs a CRD that is not installed."},
	{"version of kubeblocks", "Install a version of the addon that suits this release of KubeBlocks."},
}

func explainFailure(v *view.View, addon *store.Addon) model.Plan {
	p := model.Blocking(model.AddonFailed,
		model.Textf("Addon %s has failed to install, so what it provides may be missing or out of date.", addon.Name))
	if strings.HasPrefix(addon.LastWord.Reason, "Uninstall") {
		p = p.Because(model.AddonFailed, model.Textf("Addon %s has failed to uninstall.", addon.Name))
	}
	p = p.Explain(model.NotScheduling, diagnose.LastWord(addon, addon.LastWord))
	for _, known := range helmRemedies {
		if strings.Contains(addon.LastWord.Message, known.phrase) {
			p = p.Also(model.Textf("%s", known.remedy))
			break
		}
	}
	return diagnose.WithJobLog(v, p.Run(kubectl.Describe(addon)), v.Snap.AddonJobs(addon.Name)).
		Also(model.Textf("The Addon's own status has the whole error, and KubeBlocks tries again when its spec changes."))
}
