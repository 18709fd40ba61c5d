package servers_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/model"
)

// component is the name by which the Sentinels know the primary.
const component = "orders-redis"

type redis struct{ *pod }

func startRedis(t *testing.T, settings ...string) redis {
	t.Helper()
	r := redis{newPod(t, folderOf(t, "redis-server"))}
	r.env = append(r.env, "REDIS_DEFAULT_PASSWORD="+password, "SERVICE_PORT="+r.port)
	r.serve("redis-server", r.write("redis.conf", slices.Concat([]string{
		"bind 127.0.0.1", "port " + r.port, "requirepass " + strconv.Quote(password), "masterauth " + strconv.Quote(password),
		`save ""`, "rdbcompression no", "repl-diskless-sync-delay 0", "repl-timeout 600", "enable-debug-command yes",
	}, settings)...))
	r.waitListening()
	return r
}

func (r redis) waitListening() {
	r.t.Helper()
	waitUntil(r.t, "Redis listens", func() bool {
		output, _ := r.with("REDISCLI_AUTH="+password).try("redis-cli", "-p", r.port, "PING")
		return output == "PONG"
	})
}

func (r redis) call(words ...string) string {
	r.t.Helper()
	return r.with("REDISCLI_AUTH=" + password).run(append([]string{"redis-cli", "-e", "-p", r.port}, words...)...)
}

func (r redis) asked() question { return r.question("redis-ask", component) }

func replicaOf(port string) string { return "replicaof 127.0.0.1 " + port }

func TestRedisSaysWhetherItHoldsTheData(t *testing.T) {
	t.Parallel()
	primary := startRedis(t)
	primary.call("DEBUG", "POPULATE", "2000", "key", "1000")
	network := newLink(t, primary.address())
	network.cut()
	replica := startRedis(t, replicaOf(network.port))

	t.Log("a replica that has never reached its primary answers a PING, and is empty")
	empty := replica.asked().answer()
	assert.Equal(t, "0", replica.call("DBSIZE"))
	assert.True(t, empty.Filling && !empty.Following && !empty.Primary, show(empty))

	t.Log("syncing")
	network.allow(100 << 10)
	begun := replica.asked().until("the copy has begun", func(a model.Answer) bool { return a.Copied > 90<<10 })
	network.allow(100 << 10)
	further := replica.asked().until("the copy grows", func(a model.Answer) bool { return a.Copied > begun.Copied })
	assert.True(t, further.Filling && !further.Following && !further.Primary, show(further))

	t.Log("caught up")
	network.mend()
	primary.call("SET", "first", "1")
	mark := primary.asked().answer()
	assert.True(t, mark.Primary && !mark.Following && !mark.Filling, show(mark))
	whole := replica.asked().until("it has caught up", reaches(mark))
	assert.Equal(t, "2001", replica.call("DBSIZE"))
	assert.NotEqual(t, mark.Server, whole.Server)

	t.Log("lagging")
	network.hold()
	primary.call("SET", "second", "2")
	mark = primary.asked().answer()
	assertLags(t, mark, replica.asked().answer())
	network.mend()
	replica.asked().until("it has caught up again", reaches(mark))
	assert.Equal(t, "2", replica.call("GET", "second"))

	t.Log("cut off, with all that it had")
	network.cut()
	cutOff := replica.asked().until("it is cut off", func(a model.Answer) bool { return a.Fault == "" && !a.Following })
	assert.False(t, cutOff.Filling || cutOff.Primary, show(cutOff))

	t.Log("following another primary")
	stranger := startRedis(t)
	replica.call("REPLICAOF", "127.0.0.1", stranger.port)
	assert.NotEqual(t, mark.History, replica.asked().until("it follows", func(a model.Answer) bool { return a.Following }).History)

	t.Log("a wrong password, none, and no server")
	primary.asked().with("REDIS_DEFAULT_PASSWORD=s3cret-but-wrong").requireFault(refusedPassword)
	primary.asked().with("REDIS_DEFAULT_PASSWORD=").requireFault(refusedPassword)
	primary.server.Kill()
	primary.asked().requireFault(notListening)
}

func TestRedisWithNoPasswordAnswers(t *testing.T) {
	t.Parallel()
	open := startRedis(t)
	open.call("CONFIG", "SET", "requirepass", "")

	assert.True(t, open.asked().with("REDIS_DEFAULT_PASSWORD=").answer().Primary)
}

func TestRedisIsBarredAndGetsItsPriorityBack(t *testing.T) {
	t.Parallel()
	r := startRedis(t, "replica-priority 70")
	priority := func() string {
		a := r.asked().answer()
		return fmt.Sprint(a.Priority, " ", a.Barred)
	}
	require.Equal(t, "70 false", priority())

	require.Empty(t, r.instruct("redis-set-priority", "0"))
	assert.Equal(t, "0 true", priority())

	t.Log("a bar that a Sentinel has had saved does not come back with a restart")
	r.call("CONFIG", "REWRITE")
	require.Empty(t, r.instruct("redis-set-priority", "70"))
	r.server.Kill()
	r.serve("redis-server", r.path("redis.conf"))
	assert.Equal(t, "70 false", priority())

	t.Log("a priority stays text, and a change that is not taken is a fault")
	assert.NotEmpty(t, r.instruct("redis-set-priority", "0; touch "+r.path("ran")))
	_, err := os.Stat(r.path("ran"))
	require.ErrorIs(t, err, os.ErrNotExist)
	assert.NotEmpty(t, r.with("REDIS_DEFAULT_PASSWORD=wrong").instruct("redis-set-priority", "0"))
	assert.Equal(t, "70 false", priority())
}
