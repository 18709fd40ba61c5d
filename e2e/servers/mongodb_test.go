package servers_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/fsm/model"
)

// mongo is a MongoDB 5, the last to come with the shell mongo. conda-forge lacks mongosh, which later images have instead.
type mongo struct{ *pod }

func startMongo(t *testing.T, more ...string) mongo {
	t.Helper()
	m := mongo{newPod(t, folderOf(t, "mongod"))}
	m.env = append(m.env, "MONGODB_ROOT_USER=root", "MONGODB_ROOT_PASSWORD="+password, "SERVICE_PORT="+m.port, "MONGODB_ROOT="+m.dir)
	m.serve(append([]string{
		"mongod", "--bind_ip=127.0.0.1", "--port=" + m.port, "--nounixsocket", "--dbpath=" + m.dir, "--replSet=orders", "--oplogSize=8",
		"--keyFile=" + m.write("key", "sharedbythemembers"), "--wiredTigerCacheSizeGB=0.25", "--setParameter=enableTestCommands=1",
		"--setParameter=diagnosticDataCollectionEnabled=false",
	}, more...)...)
	return m
}

func (m mongo) eval(script string, login ...string) string {
	m.t.Helper()
	return m.run(slices.Concat([]string{"mongo", "--quiet", "--port", m.port, "admin", "--eval", script}, login)...)
}

func (m mongo) asRoot(script string) string {
	m.t.Helper()
	return m.eval(script, "-u", "root", "-p", password)
}

// failPoint is the script that has a server stop at one of the places that MongoDB's own tests use, or go on.
func failPoint(name, mode string) string {
	return fmt.Sprintf("assert.commandWorked(db.adminCommand({configureFailPoint: %q, mode: %q}))", name, mode)
}

func (m mongo) asked() question { return m.question("mongodb-ask", "orders-mongodb") }

func TestMongoDBSaysWhetherItHoldsTheData(t *testing.T) {
	t.Parallel()
	const beforeCopying = "initialSyncHangBeforeCopyingDatabases"
	primary, secondary := startMongo(t), startMongo(t, "--setParameter=failpoint."+beforeCopying+`={"mode":"alwaysOn"}`)

	t.Log("in no replica set")
	empty := primary.asked().answer()
	assert.True(t, empty.Filling && !empty.Primary && !empty.Following, show(empty))

	primary.eval(fmt.Sprintf(`assert.commandWorked(rs.initiate({_id: "orders", members: [{_id: 0, host: %q}],
			settings: {electionTimeoutMillis: 600000, heartbeatIntervalMillis: 200}}));
		assert.soon(function () { return db.isMaster().ismaster });
		db.createUser({user: "root", pwd: %q, roles: ["root"]})`, primary.address(), password))
	rows := 0
	insert := func() model.Answer {
		rows++
		primary.asRoot(`assert.writeOK(db.getSiblingDB("shop").orders.insert({}, {writeConcern: {w: 1}}))`)
		return primary.asked().answer()
	}
	requireCaughtUp := func(mark model.Answer) {
		secondary.asked().until("it has caught up", reaches(mark))
		assert.Equal(t, fmt.Sprint(rows), secondary.asRoot(`rs.secondaryOk(); db.getSiblingDB("shop").orders.find().itcount()`))
	}
	mark := insert()
	assert.True(t, mark.Primary && !mark.Filling, show(mark))

	t.Log("syncing, when it has no user to log in as")
	secondary.asked().answer()
	primary.asRoot(fmt.Sprintf(`assert.commandWorked(rs.add({host: %q, priority: 0}))`, secondary.address()))
	secondary.eval(`assert.soon(function () { return db.isMaster().setName })`)
	syncing := secondary.asked().answer()
	assert.True(t, syncing.Filling && syncing.Copied > 0 && !syncing.Following, show(syncing))

	t.Log("caught up")
	secondary.eval(failPoint(beforeCopying, "off"))
	requireCaughtUp(insert())
	peer := model.Watched{Server: secondary.asked().answer().Server}
	primary.asked().until("it lists the voter", func(a model.Answer) bool { return a.Primary && knows(a.Watch.Peers, peer) })

	t.Log("lagging")
	secondary.asRoot(`assert.commandWorked(db.fsyncLock())`)
	mark = insert()
	assertLags(t, mark, secondary.asked().answer())
	secondary.asRoot(`assert.commandWorked(db.fsyncUnlock())`)
	requireCaughtUp(mark)

	t.Log("a wrong password, and none")
	primary.asked().with("MONGODB_ROOT_PASSWORD=s3cret-but-wrong").requireFault(refusedPassword)
	primary.asked().with("MONGODB_ROOT_PASSWORD=").requireFault(refusedPassword)

	t.Log("cut off, and no server")
	primary.server.Kill()
	cutOff := secondary.asked().until("it is cut off", func(a model.Answer) bool { return a.Fault == "" && !a.Following })
	assert.False(t, cutOff.Filling || cutOff.Primary, show(cutOff))
	primary.asked().requireFault(notListening)
}
