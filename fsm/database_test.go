package fsm_test

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// runsPostgreSQL gives a cluster an engine that berth can ask.
func (s *scenario) runsPostgreSQL(cluster string) {
	s.add(&store.ComponentDefinition{Meta: meta("", "pg"), Service: store.Service{ServiceKind: "postgresql"}})
	get[*store.Component](s, cluster+"-db").Definition = "pg"
}

// isVouchedFor makes that engine one that berth cannot ask, and whose owner vouches for its labels.
func (s *scenario) isVouchedFor() {
	get[*store.ComponentDefinition](s, "pg").Service = store.Service{ReadyHoldsData: true}
}

// answers replies to the question that is under way. Unless a change says otherwise, the replica labelled writer is
// the primary and the others have all its rows.
func (s *scenario) answers(changes ...func(*model.Answer)) {
	s.t.Helper()
	if len(s.actions) == 0 {
		s.after(100 * time.Millisecond) // the pause between two questions
	}
	ask, survey := s.action(model.Ask, "a-db"), &model.Survey{}
	for _, question := range ask.Execs {
		primary := s.pod(question.Pod.Name).Labels.Get(store.LabelRole) == "writer"
		answer := model.Answer{Pod: question.Pod, Primary: primary, Following: !primary, History: "1/1", Position: 100, Priority: "false"}
		for _, change := range changes {
			change(&answer)
		}
		survey.First = append(survey.First, answer)
	}
	survey.Second, s.actions = slices.Clone(survey.First), nil
	s.step(model.Result{Serial: ask.Serial, Outcome: model.Written, Survey: survey})
}

// of confines a change to the answer of one pod.
func of(pod string, change func(*model.Answer)) func(*model.Answer) {
	return func(a *model.Answer) {
		if a.Pod.Name == pod {
			change(a)
		}
	}
}

func isEmpty(a *model.Answer) { a.Filling, a.Following, a.Position = true, false, 0 }

func isSilent(a *model.Answer) { *a = model.Answer{Pod: a.Pod, Fault: "it did not answer in time"} }

// records lets a write to the record of Cluster a's move be made.
func (s *scenario) records(verb model.Verb) {
	s.t.Helper()
	require.True(s.t, verb.Records())
	s.writes(verb, "a", func(a *model.Action) { get[*store.Cluster](s, "a").Move = a.Move })
}
