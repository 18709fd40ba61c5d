package simulation

import (
	"maps"
	"slices"
	"time"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// goal is how a scenario must end.
type goal struct {
	// reached reports whether the operation has finished, with each pod where it belongs.
	reached func() bool
	// calledOff, if set, reports whether a person has ended the operation, so that it need not finish.
	calledOff func() bool
	// forbidden, if set, is the rule that any write would break.
	forbidden rule
	// reasons, if set, let the operation stay unfinished; berth must then have given one of them.
	reasons []model.Reason
	// stuckPod, if set, is a pod that only a person can help. berth must say that it is blocked, and any advice must work.
	stuckPod string
}

func repaired(reached func() bool) goal { return goal{reached: reached} }

func healthy(reached func() bool) goal { return goal{reached: reached, forbidden: healthyUntouched} }

func refused(reached func() bool, forbidden rule, reasons ...model.Reason) goal {
	return goal{reached: reached, forbidden: forbidden, reasons: reasons}
}

// checkEnding judges a world in which nothing more happens by itself.
func (w *world) checkEnding() {
	p := w.berth.process
	warned := func(reasons ...model.Reason) bool {
		return slices.ContainsFunc(reasons, func(reason model.Reason) bool { return p.warned[reason] })
	}
	if w.data != nil {
		w.data.checkRows()
	}
	if w.recovery != nil {
		w.recovery.checkLeftAsFound()
	}
	if w.drainer != nil {
		w.drainer.checkLeftHeld()
	}
	if w.keepsAsking {
		if !warned(w.goal.reasons...) {
			w.fail(fallsSilent, "it keeps asking the engine, and has %s", w.diagnoses())
		}
		return
	}
	r := w.rebuild
	if w.recovery != nil {
		r = nil // the windows of a rebuild are for one that a person has asked for
	}
	switch reached := w.goal.reached(); {
	case warned(model.AttemptsExhausted) && w.setbacks >= w.settings.MaxAttempts && (!reached || w.pinLeft()):
		w.saw(attemptsSpent)
	case reached, w.goal.calledOff != nil && w.goal.calledOff():
		w.checkNoPinLeft()
	case r != nil && !r.holdsMisplaced && !w.settings.MoveStarted && r.successorPod() != nil && r.successorReady() && !r.onTarget():
		w.saw(startedMisplaced)
		if d := w.diagnosisOf(r.successor); d == nil || d.Reason != model.WrongNode || !warned(d.Reason, d.Refusal) {
			w.fail(getsExplained, "pod %s runs off its target, and berth has %s", r.successor, w.diagnoses())
		}
	case w.goal.stuckPod != "":
		if w.diagnosisOf(w.goal.stuckPod) == nil {
			w.fail(getsExplained, "pod %s has no node, and berth has %s", w.goal.stuckPod, w.diagnoses())
		}
	case len(w.goal.reasons) > 0:
		if !warned(w.goal.reasons...) {
			w.fail(getsExplained, "berth never gave the reason %v; it has %s", w.goal.reasons, w.diagnoses())
		}
	case len(w.restores) > 0 && w.restores[0].crowdedAfterSibling && warned("PodAntiAffinity", model.DatabaseWouldNotFit):
		w.saw(siblingEndedEarly)
	case r != nil && r.liveRequest() == nil && !p.sawPin && len(r.workload().Ledger.Operations) == 0 && warned(model.PinUnclaimed):
		w.saw(requestUnseen)
	case w.writes > 0:
		w.fail(provenFirst, "berth wrote, and the operation is unfinished; it has %s", w.diagnoses())
	default:
		w.fail(getsRepaired, "the operation is unfinished; berth has %s", w.diagnoses())
	}
	for _, op := range p.Engine.Operations() {
		w.checkAdviceKeepsCopies(p, op.ID)
	}
	if w.checkSilence(); w.failure == nil && w.chance(0.25) {
		w.checkRestartIsIdle()
	}
	if w.failure == nil && w.goal.stuckPod != "" {
		w.checkAdviceWorks(w.goal.stuckPod)
	}
}

func (w *world) pinLeft() bool {
	return w.rebuild != nil && !maps.Equal(w.rebuild.workload().Pins, w.rebuild.personal)
}

func (w *world) checkNoPinLeft() {
	if w.pinLeft() {
		w.fail(noPinLeft, "the pins are %v; berth has %s", w.rebuild.workload().Pins, w.diagnoses())
	}
}

// checkSilence has the engine look at every operation afresh a day later. A decision then is one that it slept through.
func (w *world) checkSilence() {
	p := w.berth.process
	if wake := p.Engine.NextWake(); !wake.IsZero() || len(p.inFlight) > 0 {
		w.fail(fallsSilent, "it wants waking at %v, with %d actions in flight", wake, len(p.inFlight))
	}
	if shown, open := asJSON(p.published), asJSON(p.Engine.Operations()); shown != open {
		w.fail(gaugesCurrent, "they show %s, and the engine has %s", shown, open)
	}
	w.now = w.now.Add(24 * time.Hour)
	decided := p.decided
	for _, p.synced = range []bool{false, true} {
		p.Turn(w.now)
	}
	if p.decided > decided {
		w.fail(fallsSilent, "a fresh look makes %d decisions; berth has %s", p.decided-decided, w.diagnoses())
	}
	for _, op := range p.Engine.Operations() {
		if op.Diagnosis == nil && w.goal.reached() && op.ID.Kind != store.KindPod {
			w.fail(fallsSilent, "%s stays %s", op.ID, op.State)
		}
	}
}

// checkRestartIsIdle shows that the silence does not rest on what the process remembers.
func (w *world) checkRestartIsIdle() {
	w.goal.forbidden = fallsSilent
	w.stopBerth()
	w.startBerth()
	w.run()
}

func (w *world) diagnoses() string {
	text := ""
	for _, op := range w.berth.Engine.Operations() {
		if text += "[" + op.ID.String() + " " + string(op.State); op.Diagnosis != nil {
			text += " " + string(op.Diagnosis.Reason) + " " + string(op.Diagnosis.Refusal)
		}
		text += "]"
	}
	if text == "" {
		return "no operation"
	}
	return text
}
