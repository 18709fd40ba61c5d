//go:build data

package data

import (
	"context"
	"net"
	"slices"
	"strconv"

	etcd "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// etcdProduct stands for the engines that berth cannot ask.
type etcdProduct struct{}

func (etcdProduct) name() string    { return "etcd" }
func (etcdProduct) version() string { return setting("ETCD_VERSION", "3.6.1") }
func (etcdProduct) account() string { return "" }

func (etcdProduct) connect(_ context.Context, _ *database, host string) (server, error) {
	connection, err := etcd.New(etcd.Config{Endpoints: []string{net.JoinHostPort(host, "2379")}, Logger: zap.NewNop()})
	return etcdServer{connection}, err
}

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
