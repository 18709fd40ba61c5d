package simulation

import "github.com/berth/berth/store"

const secret = "hunter2"

func secretivePod() store.Pod { return store.Pod{Spec: new(store.PodSpec)} }

func secretiveCluster() store.Cluster {
	return store.Cluster{Restoring: map[string]store.Key{part: backupKey}}
}
