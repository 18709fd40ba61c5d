package servers_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/model"
)

// nobody runs the server when the tests run as root, which PostgreSQL refuses.
const nobody = 65534

// postgres is a real PostgreSQL beside a fake Patroni, which conda-forge lacks. The fake serves GET /patroni with
// what the test says, so nothing here shows that Patroni would say the same.
type postgres struct {
	*pod
	patroni *atomic.Value
}

func newPostgres(t *testing.T, programs string) postgres {
	t.Helper()
	p := postgres{newPod(t, programs), new(atomic.Value)}
	fake := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/patroni" {
			fmt.Fprint(w, p.patroni.Load())
		}
	}))
	t.Cleanup(fake.Close)
	p.env = append(p.env, "PGUSER=postgres", "PGPASSWORD="+password, "PGPORT="+p.port, "PGROOT="+p.path("pgroot"),
		"PGDATA="+p.path("pgroot/data"), "PATRONI_PORT="+strconv.Itoa(fake.Listener.Addr().(*net.TCPAddr).Port))
	p.own(p.dir)
	return p
}

// postgresPrograms returns their folder. Where nobody cannot reach that, as under root's home, they are copied.
func postgresPrograms(t *testing.T) string {
	t.Helper()
	folder := folderOf(t, "postgres")
	p := postgres{pod: newPod(t, folder)}
	p.own(p.dir)
	if p.asOwner(filepath.Join(folder, "postgres"), "--version").Run() == nil {
		return folder
	}
	p.run("cp", "-R", filepath.Dir(folder), p.path("copy"))
	p.run("chmod", "-R", "a+rX", p.path("copy"))
	return filepath.Join(p.path("copy"), filepath.Base(folder))
}

func (p postgres) own(path string) string {
	p.t.Helper()
	if os.Geteuid() == 0 {
		require.NoError(p.t, os.Chown(path, nobody, nobody))
	}
	return path
}

func (p postgres) asOwner(words ...string) *exec.Cmd {
	cmd := p.command(context.Background(), words...)
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func (p postgres) says(state, role, more string) {
	p.patroni.Store(fmt.Sprintf(`{"state": %q, "role": %q, "patroni": {"version": "3.0.2", "scope": "orders"}%s}`, state, role, more))
}

func (p postgres) initialise() {
	p.t.Helper()
	secret := p.own(p.write("password", password))
	initdb := p.asOwner("initdb", "--no-sync", "--no-locale", "--username=postgres", "--pwfile="+secret, "--wal-segsize=1")
	output, err := initdb.CombinedOutput()
	require.NoError(p.t, err, "%s", output)
}

// listen starts the server. With TLS, it takes no connection without.
func (p postgres) listen(withTLS bool) {
	p.t.Helper()
	kind := map[bool]string{false: "hostnossl", true: "hostssl"}[withTLS]
	rules := p.write("hba.conf", kind+" all all 127.0.0.1/32 scram-sha-256", kind+" replication all 127.0.0.1/32 scram-sha-256")
	words := []string{
		"postgres", "--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--hba_file=" + p.own(rules), "--fsync=off",
		"--shared_buffers=4MB", "--wal_keep_size=64MB", "--wal_retrieve_retry_interval=200ms",
		"--wal_receiver_timeout=0", "--wal_sender_timeout=0",
	}
	if withTLS {
		certificate, key := p.writeCertificate("tls.crt", "tls.key")
		words = append(words, "--ssl=on", "--ssl_cert_file="+p.own(certificate), "--ssl_key_file="+p.own(key))
	}
	p.server = p.start(p.asOwner(words...))
	p.t.Cleanup(p.stop)
}

// stop lets the server end its children and free its shared memory.
func (p postgres) stop() {
	p.server.Signal(syscall.SIGQUIT)
	<-p.server.Done()
}

func (p postgres) sql(statement string) string {
	p.t.Helper()
	return p.run("psql", "-h", "127.0.0.1", "-d", "postgres", "-wAtXc", statement)
}

func (p postgres) asked() question { return p.question("postgresql-ask", "orders-postgresql") }

func TestPostgreSQLSaysWhetherItHoldsTheData(t *testing.T) {
	t.Parallel()
	programs := postgresPrograms(t)
	for name, withTLS := range map[string]bool{"plain": false, "TLS": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			primary, standby := newPostgres(t, programs), newPostgres(t, programs)
			primary.initialise()
			primary.listen(withTLS)
			primary.says("running", "master", "")
			first := primary.asked().until("it has started", func(a model.Answer) bool { return a.Primary })
			assert.True(t, first.Primary && !first.Following && !first.Filling && !first.Barred, show(first))
			require.Equal(t, strconv.FormatBool(withTLS), primary.sql("SELECT ssl::text FROM pg_stat_ssl WHERE pid = pg_backend_pid()"))
			primary.sql("CREATE TABLE rows AS SELECT 1 AS id")
			network := newLink(t, primary.address())

			requireFirstCopyShown(t, standby, network)
			standby.listen(withTLS)
			standby.says("running", "replica", "")
			requireLagShown(t, primary, standby, network)
			requireRolesShown(t, primary, standby)

			t.Log("a wrong password, none, no server and no Patroni")
			primary.asked().with("PGPASSWORD=s3cret-but-wrong").requireFault(refusedPassword)
			primary.asked().with("PGPASSWORD=").requireFault(refusedPassword)
			primary.stop()
			primary.asked().requireFault(notListening)
			standby.patroni.Store("")
			standby.asked().requireFault("Patroni, which chooses the primary, does not answer there")
		})
	}
}

func requireFirstCopyShown(t *testing.T, standby postgres, network *link) {
	t.Helper()
	t.Log("syncing")
	standby.says("creating replica", "uninitialized", "")
	empty := standby.asked().answer()
	assert.True(t, empty.Filling && empty.Copied == 0, show(empty))
	network.allow(2 << 20)
	copying := standby.start(standby.asOwner("pg_basebackup", "--host=127.0.0.1", "--port="+network.port,
		"--pgdata="+standby.path("pgroot/data"), "--checkpoint=fast", "--no-sync", "--no-manifest", "--wal-method=fetch",
		"--write-recovery-conf"))
	begun := standby.asked().until("the copy has begun", func(a model.Answer) bool { return a.Copied > 1<<20 })
	network.allow(2 << 20)
	further := standby.asked().until("the copy grows", func(a model.Answer) bool { return a.Copied > begun.Copied })
	assert.True(t, further.Filling && !further.Following && !further.Primary, show(further))
	network.mend()
	require.Zero(t, copying.ExitCode())
}

func requireLagShown(t *testing.T, primary, standby postgres, network *link) {
	t.Helper()
	rows := 1
	insert := func() model.Answer {
		rows++
		primary.sql(fmt.Sprintf("INSERT INTO rows VALUES (%d)", rows))
		return primary.asked().answer()
	}
	requireCaughtUp := func(mark model.Answer) {
		standby.asked().until("it has caught up", reaches(mark))
		require.Equal(t, strconv.Itoa(rows), standby.sql("SELECT count(*) FROM rows"))
	}

	t.Log("caught up")
	requireCaughtUp(insert())

	t.Log("lagging on the network")
	network.hold()
	mark := insert()
	assertLags(t, mark, standby.asked().answer())
	network.mend()
	requireCaughtUp(mark)

	t.Log("lagging in its replay")
	standby.sql("SELECT pg_wal_replay_pause()")
	waitUntil(t, "the replay is paused", func() bool { return standby.sql("SELECT pg_get_wal_replay_pause_state()") == "paused" })
	mark = insert()
	assertLags(t, mark, standby.asked().answer())
	standby.sql("SELECT pg_wal_replay_resume()")
	requireCaughtUp(mark)

	t.Log("cut off")
	network.cut()
	cutOff := standby.asked().until("it is cut off", func(a model.Answer) bool { return a.Fault == "" && !a.Following })
	assert.False(t, cutOff.Filling || cutOff.Primary, show(cutOff))
	network.mend()
	requireCaughtUp(insert())
}

func requireRolesShown(t *testing.T, primary, standby postgres) {
	t.Helper()
	const notHeld = "it takes writes, but Patroni does not hold it to be the primary"
	t.Log("barred")
	standby.says("running", "replica", `, "tags": {"nofailover": true}`)
	assert.True(t, standby.asked().answer().Barred)

	t.Log("promoted behind Patroni's back, and then with its consent")
	standby.sql("SELECT pg_promote()")
	standby.asked().requireFault(notHeld)
	standby.says("running", "primary", `, "cluster_unlocked": true`)
	standby.asked().requireFault(notHeld)
	standby.says("running", "primary", "")
	assert.NotEqual(t, primary.asked().answer().History, standby.asked().until("it is the primary", isPrimary).History)
}
