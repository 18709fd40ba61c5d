package servers_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/model"
)

type etcd struct {
	*pod
	name, scheme, peerPort string
	// network is the way by which the other members reach it.
	network *link
}

// startEtcd starts three members. Only the first ever stands for election, so it leads.
func startEtcd(t *testing.T, scheme string) []etcd {
	t.Helper()
	var members []etcd
	var peers []string
	for i := range 3 {
		m := etcd{pod: newPod(t, folderOf(t, "etcd")), name: fmt.Sprint("orders-etcd-", i), scheme: scheme, peerPort: freePort(t)}
		m.network = newLink(t, "127.0.0.1:"+m.peerPort)
		m.env = append(m.env, "ETCD_CLIENT_PORT="+m.port, "CONFIG_FILE_PATH="+m.path("etcd.conf"), "TLS_MOUNT_PATH="+m.dir)
		members, peers = append(members, m), append(peers, m.name+"=http://127.0.0.1:"+m.network.port)
	}
	for i, m := range members {
		settings := []string{
			"name: " + m.name, "data-dir: " + m.path("data"), "initial-cluster: " + strings.Join(peers, ","),
			"listen-client-urls: " + scheme + "://" + m.address(), "advertise-client-urls: " + scheme + "://" + m.address(),
			"listen-peer-urls: http://127.0.0.1:" + m.peerPort, "initial-advertise-peer-urls: http://127.0.0.1:" + m.network.port,
			fmt.Sprint("election-timeout: ", []int{3000, 50000, 50000}[i]), fmt.Sprint("initial-election-tick-advance: ", i == 0),
		}
		if scheme == "https" {
			certificate, key := m.writeCertificate("cert.pem", "key.pem")
			m.run("cp", certificate, m.path("ca.pem"))
			settings = append(settings, fmt.Sprintf("client-transport-security: {cert-file: %q, key-file: %q}", certificate, key))
		}
		m.serve("etcd", "--config-file", m.write("etcd.conf", settings...))
	}
	return members
}

// call tries until the cluster takes a change.
func (m etcd) call(words ...string) {
	m.t.Helper()
	client := []string{"etcdctl", "--endpoints=" + m.scheme + "://" + m.address()}
	if m.scheme == "https" {
		client = append(client, "--cacert="+m.path("ca.pem"))
	}
	waitUntil(m.t, "etcd takes "+words[0], func() bool {
		_, err := m.try(append(client, words...)...)
		return err == nil
	})
}

func (m etcd) asked() question { return m.question("etcd-ask", "orders-etcd") }

func TestEtcdSaysWhetherItHoldsTheData(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"http", "https"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			members := startEtcd(t, scheme)
			leader, follower, third := members[0], members[1], members[2]

			t.Log("caught up")
			leader.call("put", "first", "1")
			mark := leader.asked().until("it leads", isPrimary)
			peer := func(m etcd) model.Watched {
				return model.Watched{Server: m.asked().until("it has caught up", reaches(mark)).Server, Pod: m.name}
			}
			peers := []model.Watched{peer(follower), peer(third)}
			leader.asked().until("it lists its peers", func(a model.Answer) bool { return a.Primary && knows(a.Watch.Peers, peers...) })

			t.Log("lagging, while the other two are a majority")
			follower.network.cut()
			leader.network.holdOnly("X-Server-From: " + peers[0].Server)
			leader.call("put", "second", "2")
			mark = leader.asked().until("it leads", isPrimary)
			assertLags(t, mark, follower.asked().answer())
			follower.network.mend()
			leader.network.mend()
			follower.asked().until("it has caught up again", reaches(mark))

			t.Log("the lead is handed over and back")
			for _, turn := range [][2]etcd{{leader, third}, {third, leader}} {
				from, to := turn[0], turn[1].asked()
				waitUntil(t, "the lead has passed", func() bool {
					return from.instruct("etcd-change", "hand-over", to.answer().Server) == "" || to.answer().Primary
				})
				require.NotEqual(t, mark.History, to.until("it leads", isPrimary).History)
				mark = to.answer()
			}

			t.Log("a member that has been added, and has never started")
			leader.call("member", "add", "orders-etcd-3", "--peer-urls=http://localhost:"+freePort(t))
			added := leader.asked().until("it lists three peers", func(a model.Answer) bool { return a.Primary && len(a.Watch.Peers) == 3 })
			for _, member := range added.Watch.Peers {
				assert.Equal(t, member.Pod == "localhost", member.Awaited, show(added))
			}

			t.Log("cut off from the majority")
			follower.server.Kill()
			third.server.Kill()
			alone := leader.asked().until("it has stepped down", func(a model.Answer) bool { return a.Fault == "" && !a.Primary })
			assert.False(t, alone.Following, show(alone))

			t.Log("no server, or the wrong scheme")
			third.asked().requireFault("its server does not answer etcdctl")
			if scheme == "https" {
				leader.asked().with("CONFIG_FILE_PATH=").requireFault("its server does not answer etcdctl")
			}
		})
	}
}
