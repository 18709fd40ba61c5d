package servers_test

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
)

// pair is a primary, its successor and a Sentinel. A pod has one port for all Sentinels, so loopback has room for one.
type pair struct {
	primary, successor redis
	successorID        string
	network            *link
	sentinel           sentinel
}

func startPair(t *testing.T, successorSettings ...string) pair {
	t.Helper()
	p := pair{primary: startRedis(t)}
	p.network = newLink(t, p.primary.address())
	p.successor = startRedis(t, append(successorSettings, replicaOf(p.network.port))...)
	p.successorID = p.successor.asked().until("it follows", func(a model.Answer) bool { return a.Following }).Server
	p.sentinel = startSentinel(t, p.primary.port)
	seen := watchedAs(p.successor.asked())
	p.sentinel.until("it knows the successor", func(w *model.Watch) bool { return !w.Unsettled && knows(w.Replicas, seen) })
	p.nameSentinelTo(p.primary, p.successor)
	return p
}

// nameSentinelTo gives pods the variables by which berth's scripts find the Sentinel.
func (p pair) nameSentinelTo(pods ...redis) {
	for _, r := range pods {
		r.env = append(r.env, "SENTINEL_PASSWORD="+password, "SENTINEL_SERVICE_PORT="+p.sentinel.port, "SENTINEL_POD_FQDN_LIST=127.0.0.1")
	}
}

func (p pair) handOver() (fault string) {
	return p.primary.instruct("redis-hand-over", component, p.successorID)
}

// writer sets numbered keys. Like most clients it stays with a server for as long as that takes its writes.
type writer struct {
	t *testing.T
	// stop returns the keys that were acknowledged.
	stop  func() []string
	count atomic.Int64
}

func startWriter(t *testing.T, servers ...redis) *writer {
	w := &writer{t: t}
	ctx, cancel := context.WithCancel(t.Context())
	var keys []string
	var writing sync.WaitGroup
	writing.Go(func() {
		for turn := 0; ctx.Err() == nil; turn++ {
			keys = append(keys, w.writeTo(ctx, servers[turn%len(servers)].address(), turn)...)
			time.Sleep(10 * time.Millisecond)
		}
	})
	w.stop = func() []string {
		cancel()
		writing.Wait()
		return keys
	}
	t.Cleanup(func() { w.stop() })
	w.waitForMore()
	return w
}

func (w *writer) writeTo(ctx context.Context, address string, turn int) (keys []string) {
	connection, err := net.Dial("tcp", address)
	if err != nil {
		return nil
	}
	defer connection.Close()
	defer context.AfterFunc(ctx, func() { _ = connection.Close() })()
	replies := bufio.NewReader(connection)
	acknowledged := func(command string) bool {
		_, _ = fmt.Fprintf(connection, "%s\r\n", command) // Then there is no reply.
		reply, _ := replies.ReadString('\n')
		return reply == "+OK\r\n"
	}
	for ok := acknowledged(fmt.Sprintf("AUTH %q", password)); ok; time.Sleep(time.Millisecond) {
		key := fmt.Sprintf("row-%d-%d", turn, len(keys))
		if ok = acknowledged("SET " + key + " 1"); ok {
			keys = append(keys, key)
			w.count.Add(1)
		}
	}
	return keys
}

func (w *writer) waitForMore() {
	w.t.Helper()
	wanted := w.count.Load() + 50
	waitUntil(w.t, "more writes are acknowledged", func() bool { return w.count.Load() >= wanted })
}

// lostOn stops the writer, and lists the acknowledged keys that a server lacks.
func (w *writer) lostOn(r redis) []string {
	written := sets.New(w.stop()...)
	return sets.List(written.Delete(strings.Fields(r.call("KEYS", "row-*"))...))
}

func isPrimary(a model.Answer) bool { return a.Primary }

// requireHandedOver wants the roles swapped, writes going on, and each acknowledged key on both servers.
func (p pair) requireHandedOver(t *testing.T, w *writer) {
	t.Helper()
	p.successor.asked().until("it is the primary", isPrimary)
	w.waitForMore()
	assert.Empty(t, w.lostOn(p.successor))
	p.primary.asked().until("it follows its successor", reaches(p.successor.asked().answer()))
	assert.Empty(t, w.lostOn(p.primary))
	p.sentinel.until("it names the successor", func(w *model.Watch) bool { return w.Primary == p.successorID })
}

// The control: this is what the switchover of KubeBlocks's addon does.
func TestAPlainFailoverLosesAcknowledgedKeys(t *testing.T) {
	t.Parallel()
	p := startPair(t)
	w := startWriter(t, p.primary, p.successor)

	waitUntil(t, "the failover begins", func() bool {
		output, _ := p.sentinel.with("REDISCLI_AUTH="+password).try("redis-cli", "-p", p.sentinel.port, "SENTINEL", "FAILOVER", component)
		return output == "OK"
	})
	p.successor.asked().until("it is the primary", isPrimary)
	w.waitForMore()

	assert.NotEmpty(t, w.lostOn(p.successor))
}

func TestHandOverLosesNoAcknowledgedKey(t *testing.T) {
	t.Parallel()
	p := startPair(t)
	w := startWriter(t, p.primary, p.successor)

	t.Log("a successor that does not catch up is not promoted, and writes go on")
	p.network.hold()
	w.waitForMore()
	require.Equal(t, "the successor did not catch up while writes were paused", p.handOver())
	w.waitForMore()
	require.True(t, p.primary.asked().answer().Primary)
	assert.Equal(t, "the successor is not connected to it", p.primary.instruct("redis-hand-over", component, "0123abc"))
	assert.Equal(t, "it is no longer the primary", p.successor.instruct("redis-hand-over", component, p.successorID))
	p.network.mend()

	// On a busy machine a try can run out of time. berth then tries again too.
	waitUntil(t, "the handover succeeds", func() bool { return p.handOver() == "" })

	assert.False(t, p.primary.asked().answer().Primary, "the old primary has stepped down by the time that the program ends")
	p.requireHandedOver(t, w)
}

func TestHandOverOutlivesBerthAndAdmitsNoSecond(t *testing.T) {
	t.Parallel()
	p := startPair(t)
	w := startWriter(t, p.primary, p.successor)
	// The caller is killed once the Sentinel has begun, from when only the program can keep the old primary from taking writes.
	for attempt := 0; ; attempt++ {
		require.Less(t, attempt, 5, "no handover got as far as the failover")
		caller := p.primary.start(p.primary.command(context.Background(),
			fsm.CommandOf(model.Exec{Program: "redis-hand-over", Args: []string{component, p.successorID}})...))
		waitUntil(t, "the failover has begun", func() bool {
			return caller.Exited() || strings.Contains(p.sentinel.server.Log(), "+try-failover")
		})
		if caller.Kill(); strings.Contains(p.sentinel.server.Log(), "+try-failover") {
			break
		}
	}
	assert.Contains(t, []string{"an earlier handover is still running there", "it is no longer the primary"}, p.handOver())

	p.requireHandedOver(t, w)
}

func TestHandOverToABarredSuccessorLetsWritesGoOn(t *testing.T) {
	t.Parallel()
	p := startPair(t, "replica-priority 0")
	w := startWriter(t, p.primary, p.successor)

	waitUntil(t, "the Sentinel refuses", func() bool { return p.handOver() == "the engine did not promote the successor" })

	w.waitForMore()
	assert.True(t, p.primary.asked().answer().Primary)
	assert.Empty(t, w.lostOn(p.primary))
}

func TestReplicaThatAFailoverHasMissedIsMadeToFollow(t *testing.T) {
	t.Parallel()
	p := startPair(t)
	require.Empty(t, p.handOver())
	watch := p.sentinel.until("it names the successor", func(w *model.Watch) bool { return w.Primary == p.successorID && !w.Unsettled })
	late := startRedis(t, replicaOf(p.primary.port))
	p.nameSentinelTo(late)
	p.successor.call("SET", "after", "1")

	t.Log("through the old primary it has every write, and only its upstream tells")
	chained := late.asked().until("it has caught up", reaches(p.successor.asked().answer()))
	assert.Equal(t, "127.0.0.1 "+p.primary.port, chained.Upstream)
	assert.Equal(t, "127.0.0.1 "+p.successor.port, watch.Address)

	t.Log("neither on an old word of who the primary is, nor to a primary")
	assert.NotEmpty(t, late.instruct("redis-follow", component, p.primary.asked().answer().Server))
	assert.Equal(t, chained.Upstream, late.asked().answer().Upstream)
	assert.NotEmpty(t, p.successor.instruct("redis-follow", component, p.successorID))
	assert.True(t, p.successor.asked().answer().Primary)

	require.Empty(t, late.instruct("redis-follow", component, p.successorID))
	assert.Equal(t, watch.Address, late.asked().answer().Upstream)
	found := watchedAs(late.asked())
	p.sentinel.until("it has found the replica", func(w *model.Watch) bool { return slices.Contains(w.Replicas, found) })
	assert.Equal(t, "1", late.call("GET", "after"))
}
