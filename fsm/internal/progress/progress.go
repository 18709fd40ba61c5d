// Package progress says how far one object has come: whether it has ended, how, and where its pods are.
// KubeBlocks's word is enough for a failure. A success that should leave pods needs those pods to be observed.
package progress

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Progress is how far an object has come. While it is unfinished, it has neither succeeded nor failed.
type Progress struct {
	Succeeded, Failed bool
	// Summary says so in whole sentences.
	Summary string
	// Pods are those that a success, or an end on the wrong node, rests on.
	Pods []*store.Pod
}

// Of judges an object.
func Of(v *view.View, f store.Fact) Progress {
	switch f := f.(type) {
	case *store.Request:
		return ofRequest(v, f)
	case *store.Cluster:
		return ofCluster(v, f)
	case *store.Workload:
		return ofWorkloads(v, f, f)
	case *store.Pod:
		return ofPod(v, f)
	case *store.Node:
		return ofNode(v, f)
	case *store.Job:
		return ofJob(f)
	case *store.Addon:
		if f.Unobserved {
			return notObserved(f)
		}
		return byPhase(f, f.Phase, "Enabled", f.LastWord)
	case *store.Backup:
		return ofBackup(f)
	case *store.BackupRepo:
		return byPhase(f, f.Phase, "Ready", f.LastWord)
	case *store.Restore:
		return byPhase(f, f.Phase, kubeblocks.Completed, f.LastWord)
	}
	return unfinished(f, wording.KindNotFollowed)
}

func unfinished(f store.Fact, predicate model.Phrase) Progress {
	return Progress{Summary: wording.HowFar{Object: store.KeyOf(f), Predicate: predicate}.String()}
}

func succeeded(f store.Fact, predicate model.Phrase) Progress {
	p := unfinished(f, predicate)
	p.Succeeded = true
	return p
}

func failed(f store.Fact, predicate model.Phrase) Progress {
	p := unfinished(f, predicate)
	p.Failed = true
	return p
}

func notObserved(f store.Fact) Progress {
	return unfinished(f, wording.ChangeNotTakenUp)
}

// byPhase is for an object that leaves no pod behind.
func byPhase(f store.Fact, phase, wanted string, word store.LastWord) Progress {
	switch phase {
	case wanted:
		return succeeded(f, wording.InPhase{Phase: phase})
	case kubeblocks.Failed:
		return failed(f, wording.EndedBadly{LastWord: diagnose.LastWord(f, word)})
	}
	return unfinished(f, wording.InPhase{Phase: phase, Wanted: wanted})
}

func ofBackup(backup *store.Backup) Progress {
	if backup.Continuous {
		return byPhase(backup, backup.Phase, kubeblocks.Running, backup.LastWord)
	}
	return byPhase(backup, backup.Phase, kubeblocks.Completed, backup.LastWord)
}

func ofJob(job *store.Job) Progress {
	switch {
	case job.Failed:
		return failed(job, wording.FailedWithReason{Reason: job.Reason})
	case job.Finished:
		return succeeded(job, wording.IsComplete)
	}
	return unfinished(job, wording.HasNotFinished)
}

func ofPod(v *view.View, pod *store.Pod) Progress {
	toRunToItsEnd := kubeblocks.OwnedByKind(pod.Owner, store.KindJob) || kubeblocks.OwnedByKind(pod.Owner, store.KindRequest)
	var p Progress
	switch {
	// A database pod that has ended is made again under its name.
	case pod.Phase == corev1.PodSucceeded && !kubeblocks.IsDatabasePod(pod):
		p = succeeded(pod, wording.RanToEndOn{Node: pod.Node})
	case pod.Phase == corev1.PodFailed && !kubeblocks.IsDatabasePod(pod):
		p = failed(pod, wording.FailedOn{Node: pod.Node})
	case serves(v, pod) && !toRunToItsEnd:
		p = succeeded(pod, wording.RunningOn{Node: pod.Node})
	case pod.Node != "":
		p = unfinished(pod, wording.WaitsOnNode{Node: pod.Node, For: awaited(v, pod)})
	default:
		return unfinished(pod, wording.HasNoNodeYet)
	}
	p.Pods = []*store.Pod{pod}
	return p
}
