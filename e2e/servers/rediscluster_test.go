package servers_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/model"
)

func TestRedisClusterSaysWhetherItHoldsTheData(t *testing.T) {
	t.Parallel()
	clustered := func(bus string) []string {
		return []string{"cluster-enabled yes", "cluster-port " + bus, "cluster-node-timeout 600000"}
	}
	bus := freePort(t)
	primary, replica := startRedis(t, clustered(bus)...), startRedis(t, clustered(freePort(t))...)
	ofPrimary, ofReplica := primary.question("redis-cluster-ask", component), replica.question("redis-cluster-ask", component)
	network := newLink(t, primary.address())
	primary.call("CONFIG", "SET", "cluster-announce-port", network.port)
	primary.call("CLUSTER", "ADDSLOTSRANGE", "0", "16383")
	primary.call("DEBUG", "POPULATE", "2000", "key", "1000")

	t.Log("an empty one calls itself a primary, and is none")
	require.Contains(t, replica.call("ROLE"), "master")
	empty := ofReplica.answer()
	assert.True(t, empty.Filling && !empty.Primary && !empty.Following, show(empty))

	t.Log("syncing")
	id := primary.call("CLUSTER", "MYID")
	replica.call("CLUSTER", "MEET", "127.0.0.1", network.port, bus)
	waitUntil(t, "they have met", func() bool { return strings.Contains(replica.call("CLUSTER", "NODES"), id) })
	network.allow(100 << 10)
	replica.call("CLUSTER", "REPLICATE", id)
	syncing := ofReplica.until("the copy has begun", func(a model.Answer) bool { return a.Copied > 90<<10 })
	assert.True(t, syncing.Filling && !syncing.Primary && !syncing.Following, show(syncing))

	t.Log("caught up")
	network.mend()
	waitUntil(t, "the primary takes writes", func() bool { return strings.Contains(primary.call("CLUSTER", "INFO"), "cluster_state:ok") })
	primary.call("SET", "first", "1")
	mark := ofPrimary.answer()
	assert.True(t, mark.Primary && !mark.Filling, show(mark))
	ofReplica.until("it has caught up", reaches(mark))
	assert.Equal(t, "2001", replica.call("DBSIZE"))

	t.Log("lagging")
	network.hold()
	primary.call("SET", "second", "2")
	assertLags(t, ofPrimary.answer(), ofReplica.answer())

	t.Log("cut off")
	network.cut()
	cutOff := ofReplica.until("it is cut off", func(a model.Answer) bool { return a.Fault == "" && !a.Following })
	assert.False(t, cutOff.Filling || cutOff.Primary, show(cutOff))

	t.Log("barred, and no longer")
	for _, setting := range []string{"yes", "no"} {
		require.Empty(t, replica.instruct("redis-cluster-set-no-failover", setting))
		answer := ofReplica.answer()
		assert.Equal(t, setting, answer.Priority)
		assert.Equal(t, setting == "yes", answer.Barred)
	}

	t.Log("a wrong password, and no server")
	ofPrimary.with("REDIS_DEFAULT_PASSWORD=s3cret-but-wrong").requireFault(refusedPassword)
	primary.server.Kill()
	ofPrimary.requireFault(notListening)
}
