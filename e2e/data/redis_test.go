//go:build data

package data

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

type redisEngine struct{}

func (redisEngine) name() string                { return "redis" }
func (redisEngine) version() string             { return setting("REDIS_VERSION", "7.2.10") }
func (redisEngine) account() string             { return "default" }
func (redisEngine) longestPause() time.Duration { return 5 * time.Second }
func (redisEngine) backupMethod() string        { return "datafile" }

func redisOptions(host, port, password string) *redis.Options {
	return &redis.Options{
		Addr: net.JoinHostPort(host, port), Password: password, Protocol: 2, DisableIdentity: true, PoolSize: 1,
		MaxRetries: -1, DialerRetries: 1, DialTimeout: dialTimeout, ReadTimeout: 20 * time.Second, ContextTimeoutEnabled: true,
	}
}

// The client would log each failure to connect, and the trials cause many.
type unlogged struct{}

func (unlogged) Printf(context.Context, string, ...any) {}

func init() { redis.SetLogger(unlogged{}) }

func dialRedis(d *database, host string) redisServer {
	return redisServer{redis.NewClient(redisOptions(host, "6379", d.password))}
}

func (redisEngine) connect(_ context.Context, d *database, host string) (server, error) {
	return dialRedis(d, host), nil
}

type redisServer struct{ *redis.Client }

func (s redisServer) close() { _ = s.Close() }

func (s redisServer) insert(ctx context.Context, numbers ...int) error {
	var pairs []string
	for _, number := range numbers {
		pairs = append(pairs, strconv.Itoa(number), payload(number))
	}
	return s.MSet(ctx, pairs).Err()
}

func (s redisServer) rows(ctx context.Context) (map[int]bool, error) {
	keys, err := s.Keys(ctx, "[0-9]*").Result()
	if err != nil {
		return nil, err
	}
	held := map[int]bool{}
	for batch := range slices.Chunk(keys, 5000) {
		values, err := s.MGet(ctx, batch...).Result()
		if err != nil {
			return nil, err
		}
		for i, key := range batch {
			if number, err := strconv.Atoi(key); err == nil && values[i] == payload(number) {
				held[number] = true
			}
		}
	}
	return held, nil
}

func (s redisServer) isPrimary(ctx context.Context) (bool, error) {
	info, err := s.Info(ctx, "replication").Result()
	return strings.Contains(info, "role:master"), err
}

func configureRedis(t *testing.T, d *database, pod *corev1.Pod, parameter, value string) {
	t.Helper()
	s := dialRedis(d, pod.Status.PodIP)
	defer s.close()
	require.NoError(t, retry(settling, func() error { return s.ConfigSet(t.Context(), parameter, value).Err() }))
}

// A first copy is a snapshot, and its sender can be told to rest after each key.
func (redisEngine) slowCopies(t *testing.T, d *database, length time.Duration) {
	t.Helper()
	for _, pod := range d.pods(t) {
		if kube.Ready(pod) {
			// A periodic save would be as slow as the copy, which would have to wait for it.
			configureRedis(t, d, pod, "save", "")
			configureRedis(t, d, pod, "rdb-key-save-delay", strconv.FormatInt(length.Microseconds()/int64(len(d.acknowledged())), 10))
		}
	}
}

func sentinels(t *testing.T, d *database) (all []*redis.SentinelClient) {
	t.Helper()
	password := string(get(t, secrets, d.namespace, d.component()+"-sentinel-account-default").Data["password"])
	for _, pod := range list(t, kube.Pods, d.namespace, kb.LabelWorkload+"="+d.component()+"-sentinel") {
		sentinel := redis.NewSentinelClient(redisOptions(pod.Status.PodIP, "26379", password))
		t.Cleanup(func() { _ = sentinel.Close() })
		all = append(all, sentinel)
	}
	require.Len(t, all, 3)
	return all
}

// Sentinel takes no candidate. It chooses among the replicas by their priority.
func (redisEngine) promote(t *testing.T, d *database, _ *corev1.Pod) error {
	t.Helper()
	return sentinels(t, d)[0].Failover(t.Context(), d.component()).Err()
}

func (redisEngine) leftovers(t *testing.T, d *database) (found []string, err error) {
	t.Helper()
	known := map[string]bool{}
	for _, pod := range d.pods(t) {
		known[pod.Name], known[pod.Status.PodIP] = true, true
		s := dialRedis(d, pod.Status.PodIP)
		config, err := s.ConfigGet(t.Context(), "replica-priority").Result()
		s.close()
		if err != nil {
			return nil, err
		}
		if priority := config["replica-priority"]; priority != "100" {
			found = append(found, pod.Name+" has the replica-priority "+priority)
		}
	}
	for _, sentinel := range sentinels(t, d) {
		replicas, err := sentinel.Replicas(t.Context(), d.component()).Result()
		if err != nil {
			return nil, err
		}
		peers, err := sentinel.Sentinels(t.Context(), d.component()).Result()
		if err != nil {
			return nil, err
		}
		if len(peers) != 2 || slices.ContainsFunc(peers, func(peer map[string]string) bool { return peer["flags"] != "sentinel" }) {
			found = append(found, fmt.Sprint("a Sentinel has the peers ", peers))
		}
		for _, replica := range replicas {
			if pod, _, _ := strings.Cut(replica["ip"], "."); !known[pod] && !known[replica["ip"]] {
				found = append(found, "a Sentinel still lists "+replica["name"])
			}
		}
	}
	return found, nil
}

func redisPriority(t *testing.T, d *database, pod *corev1.Pod) string {
	t.Helper()
	s := dialRedis(d, pod.Status.PodIP)
	defer s.close()
	config, err := s.ConfigGet(t.Context(), "replica-priority").Result()
	require.NoError(t, err)
	return config["replica-priority"]
}

// hideBehind has a replica follow a standby, where no Sentinel finds it.
func hideBehind(t *testing.T, d *database, name string, standby *corev1.Pod) {
	t.Helper()
	require.NoError(t, retry(settling, func() error {
		pods := d.pods(t)
		i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Name == name && kube.Ready(pod) })
		if i < 0 {
			return fmt.Errorf("%s is not Ready", name)
		}
		s := dialRedis(d, pods[i].Status.PodIP)
		defer s.close()
		return s.SlaveOf(t.Context(), standby.Status.PodIP, "6379").Err()
	}))
	for _, sentinel := range sentinels(t, d) {
		require.NoError(t, sentinel.Reset(t.Context(), d.component()).Err())
		require.NoError(t, retry(settling, func() error {
			replicas, err := sentinel.Replicas(t.Context(), d.component()).Result()
			return cmp.Or(err, unless(len(replicas) == 1, "a Sentinel lists %d replicas", len(replicas)))
		}))
	}
}

// awaitDiscovery returns once a Sentinel has next asked the primary for its replicas.
func awaitDiscovery(t *testing.T, d *database, sentinel *redis.SentinelClient) {
	t.Helper()
	since := time.Now()
	require.NoError(t, retry(settling, func() error {
		waited := time.Since(since)
		primary, err := sentinel.Master(t.Context(), d.component()).Result()
		if err != nil {
			return err
		}
		age, err := time.ParseDuration(primary["info-refresh"] + "ms")
		return cmp.Or(err, unless(age < waited, "a Sentinel last asked %s ago", age))
	}))
}
