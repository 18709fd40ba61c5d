// Package restore is the machine for one Cluster that is restored from a Backup, with all its components.
package restore

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Table is the machine.
var Table = machine.Table[observation]{
	Name: model.Restore, Kinds: []store.Kind{store.KindCluster}, Opens: opens, Observe: observe,
	Initial: model.Waiting,
	Rows: []machine.Row[observation]{
		{From: model.Waiting, Event: "restore blocked", To: model.Blocked, When: blocked},
		{From: model.Waiting, Event: "Restores completed", To: model.DataReady, When: restoresCompleted},
		{From: model.Waiting, Event: "pods bound", To: model.Scheduled, When: podsBound},
		{From: model.Scheduled, Event: "pods running", To: model.Running, When: podsRunning},
		{From: model.Running, Event: "volumes filled", To: model.DataReady, When: volumesFilled},
		{From: model.DataReady, Event: "database pods running", To: model.Done, When: databaseRunning},

		{From: model.Blocked, Event: "Cluster names itself", To: model.Replacing, When: onlyOldPodsNameSource},
		{From: model.Blocked, Event: machine.NoSafeRepair, To: model.Refused},
		{From: model.Blocked, Event: machine.RewriteBegun, To: model.Rewriting},
		{From: model.Blocked, Event: machine.RepairBegun, To: model.Placing},
		{From: model.Replacing, Event: machine.NoSafeRepair, To: model.Refused},

		{From: machine.Any, Event: machine.Ended, To: model.Closed, When: ended},
	},
	Returns: returns,
	Handlers: map[model.State]machine.StateHandler[observation]{
		model.Blocked: unblock, model.Replacing: replaceUnstarted,
		model.Waiting: warnOfRules, model.Scheduled: warnOfRules, model.Running: warnOfRules,
		model.DataReady: warnOfRules, model.Done: warnOfRules,
	},
}

var troubled = []model.State{model.Blocked, model.Rewriting, model.Replacing, model.Placing, model.Refused}

var returns = []machine.Return{
	{From: troubled, Event: "pods bound", To: model.Scheduled},
	{From: troubled, Event: "no longer blocked", To: model.Waiting},
	{From: troubled[1:], Event: "verdict changed", To: model.Blocked},
	{From: []model.State{model.Rewriting}, Event: "Cluster names itself", To: model.Replacing},
	{From: []model.State{model.Rewriting, model.Placing}, Event: machine.NoSafeRepair, To: model.Refused},
	{From: []model.State{model.Scheduled, model.Running}, Event: "Restores completed", To: model.DataReady},
	{From: []model.State{model.Scheduled, model.Running, model.DataReady, model.Done}, Event: "restore blocked", To: model.Blocked},
	{From: []model.State{model.Running, model.DataReady}, Event: "a pod has yet to run", To: model.Scheduled},
	{From: []model.State{model.Scheduled, model.Running, model.DataReady, model.Done}, Event: "a pod has no node", To: model.Waiting},
	{From: []model.State{model.Done}, Event: "a database pod is not running", To: model.DataReady},
}

func blocked(o observation) bool { return o.obstacle != none }

// onlyOldPodsNameSource holds when the Cluster needs no more edits, and what was made before them is still there.
func onlyOldPodsNameSource(o observation) bool {
	return o.obstacle == inheritedRule && len(o.rewrite.Edits) == 0 && o.sourcesClean
}

// restoresCompleted rests on no pod, since a Restore deletes its pods and may never have had any. It claims no placement.
func restoresCompleted(o observation) bool {
	return len(o.Runs) > 0 && lists.Every(o.Runs, func(run *kubeblocks.Run) bool { return run.Phase == kubeblocks.Completed })
}

func podsBound(o observation) bool {
	allMade := lists.Every(o.Runs, func(run *kubeblocks.Run) bool {
		return run.Serial || run.Progressed || len(run.Pods) >= len(run.Targets)
	})
	return allMade && len(o.pods) > 0 && lists.Every(o.pods, view.Bound)
}

func podsRunning(o observation) bool { return lists.Every(o.pods, kubeblocks.HasRun) }

// volumesFilled holds when each restore pod has succeeded, or has made way for the database pods.
func volumesFilled(o observation) bool {
	return lists.Every(o.pods, func(p *store.Pod) bool { return p.Phase == corev1.PodSucceeded || kubeblocks.IsDatabasePod(p) })
}

func databaseRunning(o observation) bool {
	running := func(p *store.Pod) bool { return p.Node != "" && p.Phase == corev1.PodRunning }
	whole := func(g *kubeblocks.PodGroup) bool { return len(lists.Filter(g.Pods, running)) >= int(g.Replicas) }
	return !o.UnderWay() && len(o.Databases) > 0 && lists.Every(o.Groups, whole)
}

// ended also closes a restore that KubeBlocks has finished with, if nothing is left to wait for or to tell.
func ended(o observation) bool {
	if o.Cluster.Deleting {
		return true
	}
	starting := o.Cluster.Phase == kubeblocks.Creating || o.Cluster.Phase == ""
	return !o.UnderWay() && !starting && !blocked(o) && len(o.staleEdits) == 0 && !o.repairing
}
