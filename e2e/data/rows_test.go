//go:build data

package data

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

type row struct {
	number       int
	acknowledged time.Time
}

// ledger is what a database has acknowledged. No number is tried twice, so a later write cannot hide a loss.
type ledger struct {
	mutex   sync.Mutex
	tried   int
	written []row
	// undelivered are the rows that a killed primary took with it.
	undelivered map[int]bool
}

func (l *ledger) nextNumber() int {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.tried++
	return l.tried
}

func (l *ledger) acknowledge(numbers ...int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, number := range numbers {
		l.written = append(l.written, row{number, time.Now()})
	}
}

// acknowledged returns the rows in the order of their writing.
func (l *ledger) acknowledged() []row {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Clip(l.written)
}

func (l *ledger) lastWrite() time.Time {
	rows := l.acknowledged()
	return rows[len(rows)-1].acknowledged
}

// lacking returns those of the rows that a replica does not hold.
func (d *database) lacking(pod *corev1.Pod, rows []row) ([]row, error) {
	held, err := ask(d, pod.Status.PodIP, server.rows)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return held[r.number] }), nil
}

// missing is lacking for a replica that must answer.
func (d *database) missing(t *testing.T, pod *corev1.Pod, rows []row) (missing []row) {
	t.Helper()
	require.NoError(t, retry(settling, func() (err error) {
		missing, err = d.lacking(pod, rows)
		return err
	}), pod.Name)
	return missing
}

// owed returns the rows that every replica must hold.
func (d *database) owed() []row {
	return slices.DeleteFunc(slices.Clone(d.acknowledged()), func(r row) bool { return d.undelivered[r.number] })
}

// requireRows reads every acknowledged row back from the primary, and then from each replica, which may lag for a while.
func (d *database) requireRows(t *testing.T) {
	t.Helper()
	owed, primary := d.owed(), d.primary(t)
	if lost := d.missing(t, primary, owed); len(lost) > 0 {
		t.Fatalf("%d of %d acknowledged rows are lost: the primary %s lacks rows from %d (written at %s) to %d",
			len(lost), len(owed), primary.Name, lost[0].number, lost[0].acknowledged.Format(time.TimeOnly), lost[len(lost)-1].number)
	}
	require.NoError(t, retry(settling, func() error {
		for _, pod := range d.pods(t) {
			lost, err := d.lacking(pod, owed)
			if err != nil {
				return err
			}
			if len(lost) > 0 {
				return unless(false, "%s lacks %d of %d acknowledged rows", pod.Name, len(lost), len(owed))
			}
		}
		return nil
	}))
}

const (
	writeInterval = 50 * time.Millisecond
	writeTimeout  = 2 * time.Second
)

// writer is an application: it writes through the Service, and keeps its connection until a write fails.
type writer struct {
	d    *database
	from int
	halt func()
}

func (d *database) write(t *testing.T) *writer {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	w := &writer{d: d, from: len(d.acknowledged()), halt: func() { cancel(); running.Wait() }}
	t.Cleanup(w.halt)
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(2 * writeInterval) {
			w.writeUntilFailure(ctx)
		}
	})
	w.requireWrite(t)
	return w
}

func (w *writer) writeUntilFailure(ctx context.Context) {
	connecting, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	connection, err := w.d.product.connect(connecting, w.d, w.d.service)
	if err != nil {
		return
	}
	defer connection.close()
	for ; ctx.Err() == nil; time.Sleep(writeInterval) {
		writing, cancel := context.WithTimeout(context.Background(), writeTimeout)
		number := w.d.nextNumber()
		err := connection.insert(writing, number)
		if cancel(); err != nil {
			return
		}
		w.d.acknowledge(number)
	}
}

func (w *writer) requireWrite(t *testing.T) {
	t.Helper()
	now := time.Now()
	require.True(t, soon(settling, func() bool { return w.d.lastWrite().After(now) }), "the database takes no writes")
}

// stop waits for one primary that takes writes, and returns the longest time for which none was acknowledged.
func (w *writer) stop(t *testing.T) (pause time.Duration) {
	t.Helper()
	w.d.primary(t)
	w.requireWrite(t)
	w.halt()
	rows := w.d.acknowledged()[w.from:]
	for i := 1; i < len(rows); i++ {
		pause = max(pause, rows[i].acknowledged.Sub(rows[i-1].acknowledged))
	}
	t.Logf("%d rows were acknowledged, and the longest pause was %s", len(rows), pause.Round(time.Millisecond))
	return pause
}

// deliveryTime is the most that a healthy replica may be behind its primary.
const deliveryTime = time.Second

// excuseUndelivered must be called between the death of the primary's machine and the failover. It excuses a row only if
// it was acknowledged in the machine's last moments, and a surviving replica that holds all earlier rows has not received it.
func (d *database) excuseUndelivered(t *testing.T, node string, struck, dead time.Time) {
	t.Helper()
	rows := slices.DeleteFunc(d.owed(), func(r row) bool { return r.acknowledged.After(dead) })
	if d.undelivered == nil {
		d.undelivered = map[int]bool{}
	}
	require.NoError(t, retry(15*time.Second, func() error {
		copies := 0
		for _, pod := range d.pods(t) {
			if pod.Spec.NodeName == node {
				continue
			}
			lacks, err := d.lacking(pod, rows)
			if err != nil || len(lacks) > 0 && lacks[0].acknowledged.Before(struck.Add(-deliveryTime)) {
				continue
			}
			copies++
			for _, r := range lacks {
				d.undelivered[r.number] = true
			}
		}
		return unless(copies > 0, "no replica of %s/%s was a copy when the primary died", d.namespace, d.name)
	}))
}
