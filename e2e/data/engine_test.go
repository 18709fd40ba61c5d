//go:build data

package data

import (
	"context"
	"crypto/sha256"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// server is one connection to a database. It never repeats a request.
type server interface {
	// insert returns nil only if the server has acknowledged the rows.
	insert(ctx context.Context, numbers ...int) error
	// rows returns the numbers of the rows that this server itself holds intact.
	rows(ctx context.Context) (map[int]bool, error)
	isPrimary(ctx context.Context) (bool, error)
	close()
}

// product is a kind of database that the suite can create, write to and read.
type product interface {
	name() string
	version() string
	// account names the system account whose password connect needs, if any.
	account() string
	connect(ctx context.Context, d *database, host string) (server, error)
	// leftovers lists what a move has left in the engine's own state.
	leftovers(t *testing.T, d *database) ([]string, error)
}

// engine is a product that goes through every trial.
type engine interface {
	product
	// longestPause is how long a healthy move may hold up writes.
	longestPause() time.Duration
	backupMethod() string
	// slowCopies makes a new replica's first copy take at least this long. Zero ends that.
	slowCopies(t *testing.T, d *database, length time.Duration)
	// promote asks the engine's own failover for this pod, and returns its refusal, if any. It may promote another.
	promote(t *testing.T, d *database, pod *corev1.Pod) error
}

// payload does not compress, so that the size of a copy can be foreseen.
func payload(number int) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, number)))
}

// ask puts one question on a connection of its own.
func ask[T any](d *database, host string, question func(server, context.Context) (T, error)) (answer T, err error) {
	if host == "" {
		return answer, fmt.Errorf("a pod of %s has no address", d.name)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	connection, err := d.product.connect(ctx, d, host)
	if err != nil {
		return answer, err
	}
	defer connection.close()
	return question(connection, ctx)
}

// dialTimeout is short, as in an application, so that a dead address holds nobody up.
const dialTimeout = time.Second

// forEachEngine runs a trial for each engine, beside all others that do the same.
func forEachEngine(t *testing.T, trial func(*testing.T, engine)) {
	t.Parallel()
	for _, e := range engines {
		t.Run(e.name(), func(t *testing.T) {
			t.Parallel()
			trial(t, e)
		})
	}
}
