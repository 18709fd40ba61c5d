// Package simulation runs berth's real loop, store, machines and order of requests against a model of a cluster, in one
// process and on a simulated clock. A seed picks a scenario, the speed of each part and the faults, and always runs the
// same way. It is all tests, and needs only Go.
//
//	go test ./e2e/simulation    # 24 seeds for each scenario, the controls and the mutants
//	make simulation             # 1,000,000 seeds, on every core, which takes some hours on two
//
// These variables choose the seeds of TestSeeds:
//
//	BERTH_SIMULATION_SEEDS, BERTH_SIMULATION_FIRST    how many, and from which, so that a long run can be made in parts
//	BERTH_SIMULATION_SCENARIO                         only the scenarios with that in their name
//	BERTH_SIMULATION_SEED                             one seed, with each write and decision
//
// The first seed that breaks a rule in a scenario is saved as an event log, which `berth replay` reads. A seed's course
// changes when the model or berth's decisions do, so keep the log and not the number.
//
// # The model
//
// scenarios_test.go lists the scenarios, each of which also runs without berth as a control. Each use of the type rule is
// a check, and each call of fault is something that some seed must meet. The checks judge from the model's own state,
// and call neither fsm nor fsm/placement. Mutants, which are the real source with a safeguard taken out, show that they can fail.
//
// KubeBlocks is modelled as 1.0 with its faults, and with some behaviour of 0.9. The database is Redis with three Sentinels
// or PostgreSQL, to which a client writes numbered rows; its answers are the results of berth's questions, so no script is
// run or parsed. The drainer works like kubectl drain, and may force its way after a time.
//
// Not modelled: shards, instance templates, the volume populator, the Jobs of a rebuild from a Backup, the second instance
// of a rebuild, the rolling of running pods, pod affinity, topology spread, preemption, budgets other than berth's own, the
// lag of a budget's status, and leader election. Of moves: other engines, the move of a Sentinel, a second Cluster, a
// promotion that overrides berth's bar, and a node's return for less than 30 seconds.
//
// # Windows
//
// Some races cannot be closed from outside KubeBlocks. Each call of window names one. A seed that meets it is counted and
// not failed, but only under the condition where it is seen, and every other check still applies. "After the live read"
// means after the request that read that very object: something that berth did not ask for is no excuse. The faults are
// aimed at the windows, so the counts that TestSeeds prints say nothing of a real cluster.
package simulation
