package relocate

import "maps"

// Trial returns a planner that goes on from this one's plans, and takes no room from it. It is good until this one's next plan.
func (p *Planner) Trial() *Planner {
	trial := *p
	trial.moved, trial.trial = maps.Clone(p.moved), true
	return &trial
}
