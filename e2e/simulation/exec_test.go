package simulation

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/protocol"
	"github.com/berth/berth/store"
)

const (
	noAnswer = "it did not answer in time"
	// horizon is longer than berth waits without a word. If nothing has happened for so long but its questions, the run ends.
	horizon = 7 * time.Minute
)

// Survey asks as the executor does: a replica that seems to lag is asked again, and after a pause all are.
func (t *task) Survey(_ context.Context, questions []model.Exec) *model.Survey {
	if t.askingSince.Before(t.lastNews) || t.now.Sub(t.process.askedAt) > horizon {
		t.askingSince = t.now
	}
	t.keepsAsking = t.now.Sub(t.askingSince) > horizon && t.process.person == nil
	t.process.askedAt, t.process.rowsWhenAsked = t.now, 0
	if primary := t.data.primary(); primary != nil {
		t.process.rowsWhenAsked = len(primary.rows)
	}
	survey := &model.Survey{First: make([]model.Answer, len(questions))}
	t.askEach(questions, survey.First, func(model.Answer) bool { return true })
	if survey.Second = slices.Clone(survey.First); !slices.ContainsFunc(survey.Second, survey.Lags) {
		return survey
	}
	t.saw(standbyLagged)
	if t.askEach(questions, survey.Second, survey.Lags); slices.ContainsFunc(survey.Second, survey.Lags) && t.wait(time.Second) {
		t.askEach(questions, survey.Second, func(a model.Answer) bool { return a.Fault == "" })
	}
	return survey
}

func (t *task) askEach(questions []model.Exec, answers []model.Answer, due func(model.Answer) bool) {
	err := t.request(readRequest)
	for i, question := range questions {
		switch {
		case !due(answers[i]):
			continue
		case err != nil:
			answers[i] = model.Answer{Fault: noAnswer}
		case question.Program == "sentinel-ask":
			answers[i] = t.data.sentinels.answer(question.Pod.Name)
		default:
			answers[i] = t.data.answer(get[*store.Pod](t.world, question.Pod.Name))
		}
		answers[i].Pod = question.Pod
	}
}

func (d *dataModel) priority(barred bool) string {
	if d.engine == redis {
		return map[bool]string{true: "0", false: "100"}[barred]
	}
	return strconv.FormatBool(barred)
}

func (d *dataModel) answer(pod *store.Pod) model.Answer {
	s := d.serverOf(pod)
	if s == nil || s.mute {
		return model.Answer{Fault: noAnswer}
	}
	a := model.Answer{
		Server: s.id, History: strconv.Itoa(s.history), Position: uint64(len(s.rows)), Barred: s.barred, Priority: d.priority(s.barred),
		Primary: s == d.primary() || s.rival, Filling: !s.filled,
	}
	if d.sentinels != nil && !a.Primary {
		a.Upstream = cmp.Or(s.leftWith, d.leader)
	}
	if a.Filling && !a.Barred {
		s.toldEmpty++
	}
	if a.Following = !a.Primary && s.linked() && s.filled; a.Filling && s.linked() {
		a.Copied, d.lastNews = uint64(d.now.Sub(s.linkedAt).Milliseconds()), d.now
		d.longestCopy = max(d.longestCopy, d.now.Sub(s.linkedAt))
	}
	return a
}

// instruct runs a program in whichever pod has the name by now. Nothing makes it conditional.
func (t *task) instruct(object store.Fact) error {
	d, program := t.data, t.action.Execs[0]
	t.mayFail = true
	if t.request(writeRequest) != nil || t.inject(writeFailed, t.berth.writeFaults) {
		return protocol.Finalf(noAnswer)
	}
	pod := get[*store.Pod](t.world, program.Pod.Name)
	resets := program.Program == "sentinel-reset"
	if !resets && d.serverOf(pod) == nil || !t.judge(object) {
		return protocol.Finalf(noAnswer)
	}
	switch {
	case resets:
		d.sentinels.known[pod.Name] = nil
	case t.action.Verb == model.CorrectMembers:
		d.serverOf(pod).leftWith = ""
	case t.action.Verb == model.HandOver:
		if err := t.awaitHandOver(pod, get[*store.Pod](t.world, t.action.Pod)); err != nil {
			return err
		}
	default:
		d.serverOf(pod).barred = program.Args[0] == d.priority(true)
	}
	if t.wakeControllers(); t.inject(replyLost, t.berth.writeFaults) {
		return protocol.Finalf(noAnswer)
	}
	return nil
}

// awaitHandOver pauses writes until the successor has them all. It goes on if berth dies. The Sentinels promote whom they like.
func (t *task) awaitHandOver(from, to *store.Pod) error {
	d, old, successor := t.data, t.data.serverOf(from), t.data.serverOf(to)
	if d.paused || old != d.primary() || successor == nil || !successor.linked() {
		return protocol.Finalf("the successor is not connected to it")
	}
	pause, promoted := t.upTo(3*time.Second), false
	d.paused = true
	t.after(pause, func() {
		d.paused, to = false, get[*store.Pod](t.world, to.Name)
		if d.wakeControllers(); old != d.primary() || d.serverOf(to) != successor || !successor.filled || successor.stuck || !d.eligible(to) {
			return
		}
		if successor.rows, promoted = old.rows, true; d.engine == redis {
			to = pick(t.world, where(d.databasePods(), d.eligible)...)
		}
		d.makePrimary(to)
	})
	if !t.wait(pause+time.Millisecond) || !promoted {
		return protocol.Finalf("the engine did not promote the successor")
	}
	return nil
}

// switchOver is KubeBlocks's Switchover, which does not pause writes.
func (m *recoveryModel) switchOver(request *store.Request, text json.RawMessage) {
	var manifest struct {
		Spec struct {
			Switchover []struct{ CandidateName string }
		}
	}
	if err := json.Unmarshal(text, &manifest); err != nil || len(manifest.Spec.Switchover) != 1 {
		m.fail(provenFirst, "the simulation cannot read the request %s", text)
		return
	}
	request.Phase = "Running"
	create(m.world, request)
	m.after(m.upTo(5*time.Second), func() {
		if candidate := get[*store.Pod](m.world, manifest.Spec.Switchover[0].CandidateName); m.data.serverOf(candidate) != nil {
			if m.chance(0.5) {
				m.data.writeRow()
			}
			m.data.makePrimary(candidate)
		}
		m.endRequest(request.Name, "Succeed")
	})
}
