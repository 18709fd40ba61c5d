package servers_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/model"
)

type sentinel struct{ redis }

// startSentinel monitors a primary, or nothing if its port is "".
func startSentinel(t *testing.T, primaryPort string) sentinel {
	t.Helper()
	s := sentinel{redis{newPod(t, folderOf(t, "redis-server"))}}
	s.env = append(s.env, "SENTINEL_PASSWORD="+password, "SENTINEL_SERVICE_PORT="+s.port)
	settings := []string{"bind 127.0.0.1", "port " + s.port, "requirepass " + strconv.Quote(password)}
	if primaryPort != "" {
		// A busy machine must not pass for a failure, so only a test starts a failover.
		settings = append(settings, "sentinel monitor "+component+" 127.0.0.1 "+primaryPort+" 2",
			"sentinel auth-pass "+component+" "+strconv.Quote(password), "sentinel down-after-milliseconds "+component+" 600000",
			"sentinel failover-timeout "+component+" 600000")
	}
	s.serve("redis-server", s.write("sentinel.conf", settings...), "--sentinel")
	s.waitListening()
	return s
}

func (s sentinel) asked() question { return s.question("sentinel-ask", component) }

// asPeer is how the others should see it. They know it by an ID that outlasts a restart, and not by its run ID.
func (s sentinel) asPeer() model.Watched { return model.Watched{Server: s.call("SENTINEL", "MYID")} }

// until waits for something in what a Sentinel that monitors the primary believes.
func (s sentinel) until(described string, holds func(*model.Watch) bool) *model.Watch {
	s.t.Helper()
	return s.asked().until(described, func(a model.Answer) bool { return a.Watch != nil && holds(a.Watch) }).Watch
}

// knows holds once a Sentinel has heard from exactly these servers, in any order.
func knows(watched []model.Watched, wanted ...model.Watched) bool {
	return len(watched) == len(wanted) && !slices.ContainsFunc(wanted, func(w model.Watched) bool { return !slices.Contains(watched, w) })
}

// watchedAs is how a Sentinel should see a server that is well.
func watchedAs(q question) model.Watched {
	a := q.answer()
	return model.Watched{Server: a.Server, Barred: a.Barred}
}

func TestSentinelSaysWhomItWouldPromoteAndForgetsTheDead(t *testing.T) {
	t.Parallel()
	primary := startRedis(t)
	able, barred := startRedis(t, replicaOf(primary.port)), startRedis(t, replicaOf(primary.port), "replica-priority 0")
	for _, replica := range []redis{able, barred} {
		replica.asked().until("it follows", func(a model.Answer) bool { return a.Following })
	}
	first, second := startSentinel(t, primary.port), startSentinel(t, primary.port)
	isAble, isBarred, peer := watchedAs(able.asked()), watchedAs(barred.asked()), second.asPeer()
	require.True(t, isBarred.Barred)

	watch := first.until("it knows all", func(w *model.Watch) bool { return knows(w.Replicas, isAble, isBarred) && knows(w.Peers, peer) })
	assert.Equal(t, primary.asked().answer().Server, watch.Primary)
	assert.False(t, watch.Unsettled)

	t.Log("a replica that has gone is down, and stays listed until a reset")
	barred.server.Kill()
	isBarred.Down = true
	first.until("it is down", func(w *model.Watch) bool { return knows(w.Replicas, isAble, isBarred) })
	require.Empty(t, first.instruct("sentinel-reset", component))
	first.until("it is forgotten", func(w *model.Watch) bool { return knows(w.Replicas, isAble) && knows(w.Peers, peer) })
	assert.NotEmpty(t, first.instruct("sentinel-reset", "another"))

	t.Log("cut off from the primary")
	primary.server.Kill()
	first.until("the primary is in doubt", func(w *model.Watch) bool { return w.Unsettled })

	t.Log("a wrong password, and no server")
	first.asked().with("SENTINEL_PASSWORD=s3cret-but-wrong").requireFault(refusedPassword)
	first.server.Kill()
	first.asked().requireFault(notListening)
}

// resolve stands in for the cluster's DNS: it puts a redis-cli on a pod's PATH that knows the Sentinels by their names.
func (r redis) resolve(sentinels map[string]sentinel) {
	r.t.Helper()
	programs := folderOf(r.t, "redis-server")
	script := []string{"#!/bin/sh", "for word; do", "shift", "case $word in"}
	for name, s := range sentinels {
		script = append(script, name+`) set -- "$@" 127.0.0.1 -p `+s.port+" ;;")
	}
	script = append(script, `*) set -- "$@" "$word" ;;`, "esac", "done", fmt.Sprintf(`exec '%s/redis-cli' "$@"`, programs))
	// A file that this process has had open for writing may be busy, so the one that runs is a copy.
	r.run("install", "-m", "0700", r.write("resolver", script...), r.path("redis-cli"))
	r.env = append(r.env, "PATH="+r.dir+":"+os.Getenv("PATH"), "SENTINEL_PASSWORD="+password, "SENTINEL_SERVICE_PORT="+freePort(r.t),
		"SENTINEL_POD_FQDN_LIST="+strings.Join(slices.Sorted(maps.Keys(sentinels)), ","))
}

func TestSentinelThatIsNewMonitorsNothingUntilItIsRegistered(t *testing.T) {
	t.Parallel()
	primary := startRedis(t)
	old, fresh := startSentinel(t, primary.port), startSentinel(t, "")
	answer := fresh.asked().answer()
	assert.NotEmpty(t, answer.Server)
	assert.Nil(t, answer.Watch)
	primary.resolve(map[string]sentinel{"sentinel-0.headless": fresh, "sentinel-1.headless": old})
	register := primary.with("REDIS_SENTINEL_USER=default", "REDIS_SENTINEL_PASSWORD="+password)

	waitUntil(t, "it is registered", func() bool { return register.instruct("sentinel-register", component, "sentinel-0") == "" })

	id, peer := primary.asked().answer().Server, old.asPeer()
	watch := fresh.until("it monitors the primary", func(w *model.Watch) bool {
		return w.Primary == id && !w.Unsettled && knows(w.Peers, peer)
	})
	assert.False(t, watch.Others)
	assert.Contains(t, fresh.call("SENTINEL", "MASTER", component), "down-after-milliseconds\n600000")
	fresh.call("SENTINEL", "MONITOR", "another", "127.0.0.1", freePort(t), "2")
	fresh.until("it monitors another too", func(w *model.Watch) bool { return w.Others })
}
