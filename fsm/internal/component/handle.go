package component

import (
	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
)

func explain(v *view.View, o observation) model.Plan {
	if o.hold.Found() {
		return o.hold.Explain(v)
	}
	if o.missingPods.Found() {
		return o.missingPods.Explain(v)
	}
	if o.whole.found() {
		return diagnose.Unrecognised(v, o.cluster, o.cluster.LastWord, o.Wait.Since,
			wording.ClusterStandsStill{Cluster: o.cluster, For: o.Wait.For})
	}
	if o.leaderless {
		return model.Blocking(model.NoPrimary, wording.ReadyWithoutPrimary{Component: v.ID.Name}).
			Explain(model.Undecided, wording.AskWhyNoPrimary).Run(kubectl.Describe(o.workload)).After(diagnose.FailingFor)
	}
	cause := wording.ComponentStandsStill{Name: v.ID.Name, Phase: o.phase(), For: o.Wait.For}
	if o.component == nil {
		return diagnose.Unrecognised(v, o.cluster, o.cluster.LastWord, o.lastProgress(), cause)
	}
	p := diagnose.Unrecognised(v, o.component, o.component.LastWord, o.lastProgress(), cause)
	if o.workload != nil {
		p = p.Also(diagnose.LastWord(o.workload, o.workload.LastWord))
	}
	return p
}
