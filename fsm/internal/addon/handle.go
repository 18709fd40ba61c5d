package addon

import (
	"strings"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/repair"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

func unblock(v *view.View, o observation) model.Plan {
	if o.failed {
		return explainFailure(v, o.addon)
	}
	if o.Pod == nil || !o.Pod.Stuck() {
		return o.stall.Explain(v)
	}
	u := diagnose.Examine(v, o.Pod)
	if o.job == nil && o.Pod.Labels.Has(store.LabelAddon) {
		return u.WithoutJob()
	}
	if o.job == nil {
		return explainChartPod(u, o)
	}
	p := repair.HelperJob{AffinityValue: "affinity", Donor: repair.Controllers(v), HarmlessIfLate: true}.Unblock(v, u)
	switch {
	case !p.Repairs():
	case o.addon == nil:
		return p.Explain(model.Undecided, wording.JobOwnerUnseen{Owner: o.Chain[0]})
	case superseded(o):
		return p.Refuse(model.HarmfulIfLate, wording.JobSuperseded{Addon: o.addon})
	case p.Next != nil:
		p.Next.RestsOn(o.addon)
	}
	return p
}

// superseded holds for a Job that is no longer wanted. KubeBlocks keeps a stuck uninstall when the addon is
// enabled again, and the other way round.
func superseded(o observation) bool {
	if strings.HasPrefix(o.job.Name, "uninstall-") {
		return o.addon.Phase != "Disabling" && !o.addon.Deleting
	}
	return o.addon.Phase != "Enabling" || o.addon.Deleting
}

// explainChartPod covers a pod of an addon's own chart. Helm owns it, so berth never touches it.
func explainChartPod(u diagnose.Unschedulable, o observation) model.Plan {
	p := u.Explain()
	if remedy, works := u.Remedy(); works && len(remedy.Tolerations) > 0 && p.Verdict == model.NeedsPerson {
		return p.From(wording.ChartLacksTolerations).Also(wording.TolerationsOfAddon{Addon: o.Chain[0]})
	}
	return p
}
