package lab

import "github.com/berth/berth/e2e/internal/kb"

var line12 = &Line{
	Name: "1.2",
	Detect: func(crds CRDs) bool {
		return crds.Serve(kb.Clusters.Resource) && !crds.Serve(alpha(kb.Clusters.Resource))
	},
	RestoringPhase: kb.Creating,
	Lacks: map[string]string{
		rolesScenarios: rolesUnwritten,
		"^Test(Restore|DryRun|KubeBlocks(Leaves.*Templates|Holds))":      "restores through its volume populator, whose pods carry no rule",
		"RebuildHelper|RebuildOntoANodeWhoseHostname|KubeBlocksRebuilds": "makes no helper for a rebuild without a backup",
	},
	Prepare: func(l *Lab) { l.applyDefinitions(storageProviders) },
}
