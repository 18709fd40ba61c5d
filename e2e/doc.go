// Package e2e holds the scenarios. Each runs the built program beside a real control plane of its own, on loopback.
//
// No container runs. A database pod stays bound and Pending for two seconds, as while a disk attaches. One Ready replica
// reports that it is the primary, and every lifecycle action succeeds. The definitions have berth/ready-holds-data, so berth
// asks no engine. There is no node or quota controller: a scenario itself marks a node as not Ready.
//
// The stand-in for KubeBlocks has the names, labels, owners, progress messages and faults of 1.0.2. It validates nothing, and
// always clears a rebuild's pin early, where KubeBlocks does so by a race. The scenarios named TestKubeBlocks run no berth:
// they pass on both, and so keep the stand-in honest.
//
// A proxy records berth's requests. A scenario fails if a write is not one of berth's own or lacks its preconditions, if the
// API server forbids a request, if a password reaches the log or an Event, or if berth has a data race or exits early.
// A failed one prints the cluster's state and berth's writes, and names a folder with the logs and a dump.
//
// # Settings
//
//	KUBEBLOCKS_BIN        a folder with the real manager and dataprotection; the demo takes it too
//	KUBEBLOCKS_CRDS       a folder with the CRDs of the same release; scenarios that do not apply to that release skip
//	KUBEBLOCKS_ENGINES    a folder of rendered addons, for the build tag engines
//	BERTH_BIN             a program with the file name berth to run, instead of building ./cmd/berth
//	BERTH_E2E_REBUILDS    the least number of rebuilds in place, with berth and without (6)
//	BERTH_E2E_TIMEOUT     how long one wait may take (2m)
//
// The build tag engines adds scenarios that need the real manager of 1.0. Render the addon charts postgresql, redis, mysql,
// mongodb and etcd with `helm template --namespace kb-system`, each into a file such as redis.yaml, and run:
//
//	go test -tags engines ./e2e -run TestEngine -parallel 2 -timeout 1h -v
//
// # Writing a scenario
//
// `go doc -all ./e2e/internal/lab` lists the helpers. First show the fault persisting without berth. A scenario must hold on a
// busy machine, so wait for a condition, and call Settle before asserting that nothing happened. To test advice, take the
// command from berth's own output with followExplanation or followAdvice. For a database with a primary, start from rolesLab
// and name the test TestRoles…, so that other releases skip it.
//
// Scenarios run three to a core, because they mostly wait. One that passes hands its etcd and API server on to the next, with
// what etcd held at the start written back, unless it has changed the CRDs or set APIServerFlags.
package e2e
