package main

import (
	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
)

// prevented goes through the three faults again, and wants no repair.
func (d *demo) prevented(berth *lab.Berth, backup *kb.Backup) {
	l := d.lab
	l.Settle()
	repairs := len(berth.Repairs())

	scene("1. Addon install")
	l.EnableAddon("mysql")
	d.showChange("Addon/mysql", "RuleWaived")
	say("Addon mysql: %s", l.Addons.WaitPhase("mysql", kb.Enabled).Status.Phase)

	scene("2. Restore")
	l.Clusters.Create(l.RestoredCluster("newer", backup, kb.Parallel))
	d.showChange("Cluster/newer", "SelectorsRenamed")
	say("Cluster newer: %s", l.Clusters.WaitPhase("newer", kb.Running).Status.Phase)

	scene("3. Rebuild, with pods that start at once, repeated until KubeBlocks drops the pin")
	l.Machines.SetAttachDelay(0)
	d.showChange("OpsRequest/"+d.rebuildUntilPinned(), "PodPinned")

	if needed := len(berth.Repairs()) - repairs; needed > 0 {
		d.Fatalf("the daemon still had to make %d writes", needed)
	}
	scene("The daemon had nothing to repair.")
}

func (d *demo) rebuildUntilPinned() (name string) {
	for range maxRebuilds {
		name, onTarget := d.rebuild()
		if !onTarget {
			d.Fatalf("the webhook did not keep %s on its node", name)
		}
		if d.lab.Pods.Get("shop-db-0").Annotations[lab.AnnotationAdmitted] != "" {
			return name
		}
	}
	d.Fatalf("the fault did not strike in %d tries", maxRebuilds)
	return ""
}

func (d *demo) showChange(object, reason string) {
	say("berth: %s: %s", reason, d.lab.WaitEvent(object, reason).Message)
}
