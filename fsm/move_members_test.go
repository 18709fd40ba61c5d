package fsm_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// A server that its kubelet starts again just after the old member is removed never fails, and never answers.
func TestARebuiltEtcdIsMadeToJoinThoughItsServerRuns(t *testing.T) {
	m := ordered(t, "a-db-1", store.RebuildInPlace, "n1", "n2", "n3")
	get[*store.ComponentDefinition](m.scenario, "pg").ServiceKind = "etcd"
	member, rebuilt := model.Watched{Server: "old", Pod: "a-db-1"}, false
	m.says = func(a *model.Answer) {
		switch a.Server = a.Pod.Name; {
		case a.Primary:
			a.Watch = &model.Watch{Primary: a.Server, Peers: []model.Watched{member, {Server: "a-db-2", Pod: "a-db-2"}}}
		case a.Pod.Name == "a-db-1" && rebuilt:
			*a = model.Answer{Pod: a.Pod, Fault: "its server does not answer etcdctl"}
		case a.Pod.Name == "a-db-1":
			a.Server = member.Server
		}
	}
	m.reaches(model.CreateRequest)
	m.writes(model.CreateRequest, "a-db-1", m.apply)
	m.arrives(1, "n4")
	rebuilt = true

	m.reaches(model.CorrectMembers)
	m.writes(model.CorrectMembers, "a-db-0", func(a *model.Action) {
		assert.Equal(t, []string{"renew", "old", "a-db-1"}, a.Execs[0].Args)
		member = model.Watched{Server: "new", Pod: "a-db-1", Awaited: true}
	})

	m.reaches(model.CorrectMembers)
	assert.Equal(t, "etcd-start-as-member", m.action(model.CorrectMembers, "a-db-1").Execs[0].Program)
	assert.True(t, m.cluster().Move.Enrolled)
}
