apiVersion: v2
name: manager
description: Stands in for KubeBlocks's chart, with a Deployment that has no hook for a sidecar
version: 1.0.0
