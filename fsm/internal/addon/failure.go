package addon

import (
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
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
	o.failed, o.Wait = true, model.WaitFor(addon.LastWord.At, wording.UntilPersonMends)
	return o
}

// helmRemedies are for the errors of Helm that name their own cause.
var helmRemedies = []struct {
	phrase string
	remedy wording.Fixed
}{
	{"cannot be imported", wording.ObjectOfOtherRelease},
	{"another operation", wording.HelmCutOff},
	{"failed to download", wording.CheckChartAddress},
	{"failed to fetch", wording.CheckChartAddress},
	{"no matches for kind", wording.ChartLacksKind},
	{"version of kubeblocks", wording.InstallSuitingVersion},
}

func explainFailure(v *view.View, addon *store.Addon) model.Plan {
	cause := wording.AddonFailed{Addon: addon, Uninstalling: strings.HasPrefix(addon.LastWord.Reason, "Uninstall")}
	p := model.Blocking(model.AddonFailed, cause).Explain(model.NotScheduling, diagnose.LastWord(addon, addon.LastWord))
	for _, known := range helmRemedies {
		if strings.Contains(addon.LastWord.Message, known.phrase) {
			p = p.Also(known.remedy)
			break
		}
	}
	return diagnose.WithJobLog(v, p.Run(kubectl.Describe(addon)), v.Snap.AddonJobs(addon.Name)).Also(wording.SeeAddonStatus)
}
