package servers_test

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/model"
)

type mysql struct{ *pod }

func newMySQL(t *testing.T) mysql {
	t.Helper()
	m := mysql{newPod(t, folderOf(t, "mysqld"))}
	m.env = append(m.env, "MYSQL_ROOT_USER=root", "MYSQL_ROOT_PASSWORD="+password, "SERVICE_PORT="+m.port)
	return m
}

func (m mysql) mysqld(more ...string) []string {
	words := []string{
		"mysqld", "--no-defaults", "--datadir=" + m.path("data"), "--innodb-buffer-pool-size=16M", "--innodb-redo-log-capacity=8M",
		"--innodb-flush-method=nosync", "--innodb-doublewrite=OFF", "--innodb-use-native-aio=OFF", "--sync-binlog=0",
	}
	if os.Geteuid() == 0 {
		words = append(words, "--user=root")
	}
	return append(words, more...)
}

func (m mysql) listen(more ...string) {
	m.serve(m.mysqld(append(more, "--bind-address=127.0.0.1", "--port="+m.port, "--socket="+m.path("socket"), "--mysqlx=OFF",
		"--server-id="+m.port, "--gtid-mode=ON", "--enforce-gtid-consistency", "--replica-net-timeout=600")...)...)
}

func (m mysql) sql(statements string) string {
	m.t.Helper()
	return m.with("MYSQL_PWD="+password).run("mysql", "--no-defaults", "-h", "127.0.0.1", "-P", m.port, "-u", "root", "-NBe", statements)
}

func (m mysql) asked() question { return m.question("mysql-ask", "orders-mysql") }

func TestMySQLSaysWhetherItHoldsTheData(t *testing.T) {
	t.Parallel()
	began := time.Now().Truncate(time.Second)
	primary, replica := newMySQL(t), newMySQL(t)
	account := primary.write("account.sql", fmt.Sprintf("ALTER USER root@localhost IDENTIFIED BY '%s';", password))
	primary.run(primary.mysqld("--initialize-insecure", "--skip-log-bin", "--init-file="+account)...)
	replica.run("cp", "-R", primary.path("data"), replica.path("data"))
	require.NoError(t, os.Remove(replica.path("data/auto.cnf"))) // It holds the server's UUID.
	primary.listen()
	replica.listen("--read-only")
	primary.asked().until("it is the primary", isPrimary)
	primary.sql("CREATE DATABASE shop; CREATE TABLE shop.orders (id SERIAL)")
	rows := 0
	insert := func() model.Answer {
		rows++
		primary.sql("INSERT INTO shop.orders VALUES ()")
		return primary.asked().answer()
	}
	requireCaughtUp := func(mark model.Answer) {
		assert.Equal(t, mark.Writes, replica.asked().until("it has caught up", reaches(mark)).Writes)
		require.Equal(t, fmt.Sprint(rows), replica.sql("SELECT COUNT(*) FROM shop.orders"))
	}
	notFollowing := func(a model.Answer) bool { return a.Fault == "" && !a.Following }

	t.Log("empty")
	mark, empty := insert(), replica.asked().answer()
	assert.EqualValues(t, 3, mark.Position)
	assert.True(t, !empty.Primary && !empty.Following && empty.Position == 0 && empty.Server != mark.Server, show(empty))

	t.Log("caught up")
	network := newLink(t, primary.address())
	replica.sql(fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_HOST='127.0.0.1', SOURCE_PORT=%s, SOURCE_USER='root', SOURCE_PASSWORD='%s', "+
		"SOURCE_AUTO_POSITION=1, SOURCE_CONNECT_RETRY=1, GET_SOURCE_PUBLIC_KEY=1; START REPLICA", network.port, password))
	requireCaughtUp(mark)

	t.Log("lagging")
	network.hold()
	mark = insert()
	assertLags(t, mark, replica.asked().answer())
	network.mend()
	requireCaughtUp(mark)

	t.Log("receiving, and applying nothing")
	replica.sql("STOP REPLICA SQL_THREAD")
	assert.False(t, replica.asked().until("it does not follow", notFollowing).Primary)
	replica.sql("START REPLICA SQL_THREAD")

	t.Log("with a transaction of its own, it has as many as the primary, and lacks one")
	network.hold()
	mark = insert()
	replica.sql("CREATE DATABASE errant")
	errant := replica.asked().answer()
	assert.Equal(t, mark.Position, errant.Position)
	assert.Len(t, errant.Writes, 2)
	assert.False(t, slices.Contains(errant.Writes, mark.Writes[0]), show(errant))

	t.Log("cut off")
	network.cut()
	assert.False(t, replica.asked().until("it is cut off", notFollowing).Primary)

	t.Log("once binlogs are purged, it says from when it has them")
	assert.EqualValues(t, 1, mark.LogsSince)
	primary.sql("FLUSH BINARY LOGS")
	purged := primary.asked().until("some are purged", func(a model.Answer) bool {
		primary.sql("PURGE BINARY LOGS TO 'binlog.000002'") // It passes over a file that is being sent.
		return a.LogsSince > 1
	})
	assert.WithinRange(t, purged.LogsSince.Time(), began, time.Now())

	t.Log("a wrong password, and no server")
	primary.asked().with("MYSQL_ROOT_PASSWORD=s3cret-but-wrong").requireFault(refusedPassword)
	primary.server.Kill()
	primary.asked().requireFault(notListening)
}
