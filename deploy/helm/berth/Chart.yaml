apiVersion: v2
name: berth
description: Lets the nodes under KubeBlocks databases be replaced with no row lost, and repairs or explains what is stuck
type: application
version: 0.2.0
appVersion: "0.2.0"
kubeVersion: ">=1.25.0-0"
keywords: [kubeblocks, scheduling]
