//go:build data

package data

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

type postgresEngine struct{}

func (postgresEngine) name() string                { return "postgresql" }
func (postgresEngine) version() string             { return setting("POSTGRESQL_VERSION", "15.13.0") }
func (postgresEngine) account() string             { return "postgres" }
func (postgresEngine) longestPause() time.Duration { return 15 * time.Second }
func (postgresEngine) backupMethod() string        { return "pg-basebackup" }

func dialPostgres(ctx context.Context, d *database, host string) (*pgx.Conn, error) {
	mode := "disable"
	if d.tls {
		mode = "require"
	}
	config, err := pgx.ParseConfig(fmt.Sprintf("host=%s port=5432 user=postgres dbname=postgres sslmode=%s", host, mode))
	if err != nil {
		return nil, err
	}
	config.Password, config.DialFunc = d.password, (&net.Dialer{Timeout: dialTimeout}).DialContext
	return pgx.ConnectConfig(ctx, config)
}

func (postgresEngine) connect(ctx context.Context, d *database, host string) (server, error) {
	connection, err := dialPostgres(ctx, d, host)
	return postgresServer{connection}, err
}

type postgresServer struct{ *pgx.Conn }

func (s postgresServer) close() { _ = s.PgConn().Conn().Close() }

func noTable(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == "42P01"
}

func (s postgresServer) insert(ctx context.Context, numbers ...int) error {
	var payloads []string
	for _, number := range numbers {
		payloads = append(payloads, payload(number))
	}
	_, err := s.Exec(ctx, "INSERT INTO numbered SELECT unnest($1::int[]), unnest($2::text[]) ON CONFLICT DO NOTHING", numbers, payloads)
	if noTable(err) {
		if _, err = s.Exec(ctx, "CREATE TABLE numbered (number int PRIMARY KEY, payload text)"); err == nil {
			return s.insert(ctx, numbers...)
		}
	}
	return err
}

func (s postgresServer) rows(ctx context.Context) (map[int]bool, error) {
	var number int
	var text string
	held := map[int]bool{}
	result, _ := s.Query(ctx, "SELECT number, payload FROM numbered") // ForEachRow reports the error.
	_, err := pgx.ForEachRow(result, []any{&number, &text}, func() error {
		if text == payload(number) {
			held[number] = true
		}
		return nil
	})
	if noTable(err) {
		return held, nil
	}
	return held, err
}

func (s postgresServer) isPrimary(ctx context.Context) (primary bool, err error) {
	err = s.QueryRow(ctx, "SELECT NOT pg_is_in_recovery()").Scan(&primary)
	return primary, err
}

// patroni calls the REST API in a pod.
func patroni(pod *corev1.Pod, method, path string, body any) ([]byte, error) {
	text, err := toJSON(body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequest(method, "http://"+net.JoinHostPort(pod.Status.PodIP, "8008")+path, strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return answer, errors.Join(err, unless(response.StatusCode == http.StatusOK, "%s of %s: %s: %s", path, pod.Name, response.Status, answer))
}

// throttled is a method of making a replica. Patroni appends the folder and the source as options.
const throttled = `sh -c 'for option; do case $option in --datadir=*) to=${option#*=};; --connstring=*) from=${option#*=};; esac; done; ` +
	`exec pg_basebackup --pgdata="$to" --dbname="$from" --checkpoint=fast --max-rate=%dk' throttled`

// leastRate is the lowest limit that pg_basebackup takes, in kB a second.
const leastRate = 32

func (postgresEngine) slowCopies(t *testing.T, d *database, length time.Duration) {
	t.Helper()
	primary := d.primary(t)
	methods := map[string]any{"create_replica_methods": nil, "throttled": nil}
	if seconds := int(length.Seconds()); seconds > 0 {
		connection, err := dialPostgres(t.Context(), d, primary.Status.PodIP)
		require.NoError(t, err)
		defer postgresServer{connection}.close()
		// This much ballast fills the time even at the lowest rate.
		_, err = connection.Exec(t.Context(), fmt.Sprintf(
			"CREATE TABLE IF NOT EXISTS ballast AS SELECT repeat('x', 1024) FROM generate_series(1, %d)", leastRate*seconds))
		require.NoError(t, err)
		var kilobytes int
		require.NoError(t, connection.QueryRow(t.Context(), "SELECT (sum(pg_database_size(oid)) / 1024)::int FROM pg_database").Scan(&kilobytes))
		methods["create_replica_methods"] = []string{"throttled"}
		methods["throttled"] = map[string]string{"command": fmt.Sprintf(throttled, kilobytes/seconds)}
	}
	_, err := patroni(primary, http.MethodPatch, "/config", map[string]any{"postgresql": methods})
	require.NoError(t, err)
}

func (postgresEngine) promote(t *testing.T, d *database, pod *corev1.Pod) error {
	t.Helper()
	primary := d.primary(t)
	_, err := patroni(primary, http.MethodPost, "/switchover", map[string]string{"leader": primary.Name, "candidate": pod.Name})
	return err
}

func (postgresEngine) leftovers(t *testing.T, d *database) (found []string, err error) {
	t.Helper()
	for _, pod := range d.pods(t) {
		var status struct{ Tags struct{ NoFailover any } }
		answer, err := patroni(pod, http.MethodGet, "/patroni", nil)
		if err := errors.Join(err, json.Unmarshal(answer, &status)); err != nil {
			return nil, err
		}
		if tag := status.Tags.NoFailover; tag != nil && tag != false {
			found = append(found, pod.Name+" has the tag nofailover")
		}
	}
	return found, nil
}
