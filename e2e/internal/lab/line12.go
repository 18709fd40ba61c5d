package lab

import "github.com/berth/berth/e2e/internal/kb"

var line12 = &Line{
	Name: "1.2",
	Detect: func(crds CRDs) bool {
		return crds.Serve(kb.Clusters.Resource) && !crds.Serve(alpha(kb.Clusters.Resource))
	},
	RestoringPhase: kb.Creating,
	Prepare:        func(l *Lab) { l.applyDefinitions(storageProviders) },
}
