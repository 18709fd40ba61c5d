// Package data holds the trials that count rows in real databases, behind the build tag data. docs/testing.md has their results.
//
// The cluster in KUBECONFIG needs KubeBlocks 1.0 with the addons redis, postgresql and etcd, a default BackupRepo, and five
// untainted nodes that run no controller of KubeBlocks. The last of those by name is the one that is killed. The tests need
// kubectl, helm, berth's image on the nodes, and a route to pods and Services. `-skip TestNode` leaves out the trials that
// disturb a node. The addon's trial shows only that its pod gets a node and starts: it installs no chart.
//
// These variables, with their defaults in brackets, are read:
//
//	BERTH_NODE_COMMAND          called as COMMAND kill|start|wipe NODE; wipe starts it with an empty disk (cluster node)
//	BERTH_BIN                   the program to try, instead of building ./cmd/berth
//	BERTH_DATA_IMAGE            the image that the chart installs (berth:local)
//	BERTH_DATA_NODES            a label selector for the nodes to use (all)
//	BERTH_DATA_LOCAL_CLASS      a storage class whose volumes stay on a node (local)
//	BERTH_DATA_NETWORK_CLASS    one whose volumes follow their pod (cloud)
//	BERTH_DATA_ENGINES          the engines to move (redis,postgresql)
//	BERTH_DATA_REDIS_VERSION    a service version (7.2.10); likewise POSTGRESQL (15.13.0) and ETCD (3.6.1)
//	BERTH_DATA_RUNS             healthy moves for each engine (10)
//	BERTH_DATA_LONG_COPY        how long the long first copy takes (18m)
//	BERTH_DATA_STEPS            the steps at which the primary is killed, such as spare-added,handover (all)
//	BERTH_DATA_LANES            how many steps share one death of the node, each with a database for each engine (3)
//	BERTH_DATA_GIVE_UP_AFTER    the --timeout of the move whose request is made to stick (1m)
//	BERTH_DATA_TIMEOUT          how long a move, or one wait for a step, may take (10m)
package data
