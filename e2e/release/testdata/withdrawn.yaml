# The promises that no longer hold, by release, each with words of its upgrade step in CHANGELOG.md.
aa68f3c:
- step: The kind `RebuildByScaleOut` is gone
  part: json
  lines:
  - check moves[].kind can be RebuildByScaleOut
  - move steps[].kind can be RebuildByScaleOut
- step: A step has no `request` and no `manifest`
  part: json
  lines:
  - move steps[].manifest object
  - move steps[].manifest.apiVersion string
  - move steps[].manifest.kind string
  - move steps[].manifest.metadata object
  - move steps[].manifest.metadata.annotations object
  - move steps[].manifest.metadata.annotations.berth/moves string
  - move steps[].manifest.metadata.labels object
  - move steps[].manifest.metadata.labels.berth/made-for string
  - move steps[].manifest.metadata.name string
  - move steps[].manifest.metadata.namespace string
  - move steps[].manifest.spec object
  - move steps[].manifest.spec.clusterName string
  - move steps[].manifest.spec.force bool
  - move steps[].manifest.spec.rebuildFrom array
  - move steps[].manifest.spec.rebuildFrom[] object
  - move steps[].manifest.spec.rebuildFrom[].componentName string
  - move steps[].manifest.spec.rebuildFrom[].inPlace bool
  - move steps[].manifest.spec.rebuildFrom[].instances array
  - move steps[].manifest.spec.rebuildFrom[].instances[] object
  - move steps[].manifest.spec.rebuildFrom[].instances[].name string
  - move steps[].manifest.spec.rebuildFrom[].instances[].targetNodeName string
  - move steps[].manifest.spec.type string
  - move steps[].request string
