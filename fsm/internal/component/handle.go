package component

import (
	"cmp"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/view"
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
			model.Textf("Cluster %s is still waiting for %s.", o.cluster.Name, o.Wait.For))
	}
	if o.leaderless {
		return model.Blocking(model.NoPrimary,
			model.Textf("Every pod of Component %s is Ready, but none is the primary, so it takes no writes.", v.ID.Name)).
			Explain(model.Undecided, model.Textf("Ask the database engine why it has elected none. "+
				"If it is meant to follow a primary elsewhere, nothing is wrong.")).
			Run(kubectl.Describe(o.workload)).After(diagnose.FailingFor)
	}
	const cause = "Component %s is %s, and has waited a long time for %s."
	phase := cmp.Or(o.phase(), "not set up")
	if o.component == nil {
		return diagnose.Unrecognised(v, o.cluster, o.cluster.LastWord, o.lastProgress(), model.Textf(cause, v.ID.Name, phase, o.Wait.For))
	}
	p := diagnose.Unrecognised(v, o.component, o.component.LastWord, o.lastProgress(), model.Textf(cause, v.ID.Name, phase, o.Wait.For))
	if o.workload != nil {
		p = p.Also(diagnose.LastWord(o.workload, o.workload.LastWord))
	}
	return p
}
