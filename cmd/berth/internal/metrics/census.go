package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

var (
	operationsDesc = prometheus.NewDesc("berth_operations",
		"Operations that are being followed.", []string{"machine", "state"}, nil)
	oldestBlockedDesc = prometheus.NewDesc("berth_oldest_blocked_operation_age_seconds",
		"Time since this replica found the longest-blocked operation blocked; 0 if none is.", []string{"machine"}, nil)
)

type cell struct {
	machine model.Machine
	state   model.State
}

// census is a collector, so that a scrape never sees half an update and an age grows while the loop is idle.
type census struct {
	now func() time.Time

	mu sync.Mutex
	// The maps are replaced, never changed.
	counts       map[cell]int
	blockedSince map[model.Machine]time.Time
	places       map[place]time.Time
	harms        harms
}

// newCensus starts with zeros in the states that every machine has and that people alert on.
func newCensus() *census {
	counts := map[cell]int{}
	for _, machine := range machines {
		counts[cell{machine, model.Blocked}] = 0
		counts[cell{machine, model.Refused}] = 0
	}
	return &census{now: time.Now, counts: counts}
}

func (c *census) take(operations []model.Operation, snap *store.Snapshot) {
	places, harms := blockedPlaces(operations, snap), harmsOf(operations, snap)
	counts, blockedSince := map[cell]int{}, map[model.Machine]time.Time{}
	for i := range operations {
		op := &operations[i]
		counts[cell{op.Machine, op.State}]++
		if oldest, found := blockedSince[op.Machine]; !op.BlockedSince.IsZero() && (!found || op.BlockedSince.Before(oldest)) {
			blockedSince[op.Machine] = op.BlockedSince
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// A state that has emptied reads 0, so that its graph comes down instead of breaking off.
	for seen := range c.counts {
		counts[seen] += 0
	}
	c.counts, c.blockedSince, c.places, c.harms = counts, blockedSince, places, harms
}

func (c *census) Describe(descs chan<- *prometheus.Desc) {
	descs <- operationsDesc
	descs <- oldestBlockedDesc
	descs <- blockedDesc
	descs <- blockedByHarmDesc
	descs <- clusterHarmDesc
}

func (c *census) Collect(samples chan<- prometheus.Metric) {
	c.mu.Lock()
	counts, blockedSince, places, harms := c.counts, c.blockedSince, c.places, c.harms
	c.mu.Unlock()

	harms.collect(samples)
	for cell, count := range counts {
		samples <- prometheus.MustNewConstMetric(operationsDesc, prometheus.GaugeValue, float64(count), string(cell.machine), string(cell.state))
	}
	for _, machine := range machines {
		var age time.Duration
		if since, blocked := blockedSince[machine]; blocked {
			age = max(c.now().Sub(since), 0)
		}
		samples <- prometheus.MustNewConstMetric(oldestBlockedDesc, prometheus.GaugeValue, age.Seconds(), string(machine))
	}
	for at, since := range places {
		age := max(c.now().Sub(since), 0)
		samples <- prometheus.MustNewConstMetric(blockedDesc, prometheus.GaugeValue, age.Seconds(), string(at.machine), at.namespace, at.cluster)
	}
}
