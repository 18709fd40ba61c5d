//go:build data

package data

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	etcd "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kube"
)

type etcdProduct struct{}

func (etcdProduct) name() string    { return "etcd" }
func (etcdProduct) version() string { return setting("ETCD_VERSION", "3.6.1") }
func (etcdProduct) account() string { return "" }

func (etcdProduct) connect(_ context.Context, _ *database, host string) (server, error) {
	connection, err := etcd.New(etcd.Config{Endpoints: []string{net.JoinHostPort(host, "2379")}, Logger: zap.NewNop()})
	return etcdServer{connection}, err
}

func (etcdProduct) leftovers(t *testing.T, d *database) (found []string, err error) {
	t.Helper()
	list, err := ask(d, d.primary(t).Status.PodIP, func(s server, ctx context.Context) (*etcd.MemberListResponse, error) {
		return s.(etcdServer).MemberList(ctx)
	})
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, pod := range d.pods(t) {
		names[pod.Name] = true
	}
	for _, member := range list.Members {
		if !names[member.Name] {
			found = append(found, fmt.Sprint("etcd still lists the member at ", member.PeerURLs))
		}
		delete(names, member.Name)
	}
	return found, nil
}

// watchMajority returns what ends the watch, and tells for how long at most no member could answer for a majority.
func (d *database) watchMajority(t *testing.T) (longest func() time.Duration) {
	t.Helper()
	var addresses sync.Map
	follow(t, kube.Pods, d.namespace, func(pod *corev1.Pod) { addresses.Store(pod.Name, pod.Status.PodIP) })
	answers := func(address string) bool {
		_, err := ask(d, address, func(s server, ctx context.Context) (*etcd.GetResponse, error) {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			return s.(etcdServer).Get(ctx, "1")
		})
		return err == nil
	}
	ctx, cancel := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	var most time.Duration
	watching.Go(func() {
		for last := time.Now(); ctx.Err() == nil; time.Sleep(time.Second) {
			most = max(most, time.Since(last))
			for _, address := range addresses.Range {
				if answers(address.(string)) {
					last = time.Now()
					break
				}
			}
		}
	})
	return func() time.Duration { cancel(); watching.Wait(); return most }
}

// electionTime covers a change of leader, and the members that watchMajority tries in vain.
const electionTime = 6 * time.Second

type etcdServer struct{ *etcd.Client }

const largestTransaction = 128

func (s etcdServer) close() { _ = s.Close() }

func (s etcdServer) insert(ctx context.Context, numbers ...int) error {
	for batch := range slices.Chunk(numbers, largestTransaction) {
		var puts []etcd.Op
		for _, number := range batch {
			puts = append(puts, etcd.OpPut(strconv.Itoa(number), payload(number)))
		}
		if _, err := s.Txn(ctx).Then(puts...).Commit(); err != nil {
			return err
		}
	}
	return nil
}

func (s etcdServer) rows(ctx context.Context) (map[int]bool, error) {
	answer, err := s.Get(ctx, "0", etcd.WithFromKey(), etcd.WithSerializable())
	if err != nil {
		return nil, err
	}
	held := map[int]bool{}
	for _, row := range answer.Kvs {
		if number, err := strconv.Atoi(string(row.Key)); err == nil && string(row.Value) == payload(number) {
			held[number] = true
		}
	}
	return held, nil
}

func (s etcdServer) isPrimary(ctx context.Context) (bool, error) {
	status, err := s.Status(ctx, s.Endpoints()[0])
	return err == nil && status.Leader == status.Header.MemberId, err
}
