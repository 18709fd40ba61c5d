apiVersion: v2
name: berth
description: Repairs stuck restores, addon installs and misplaced rebuilds beside KubeBlocks, and explains the rest
type: application
version: 0.1.0
kubeVersion: ">=1.25.0-0"
keywords: [kubeblocks, scheduling]
