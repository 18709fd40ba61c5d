# A rebuild of the first replica of the Cluster a, onto a node that does not exist.
apiVersion: operations.kubeblocks.io/v1alpha1
kind: OpsRequest
metadata: {name: astray, namespace: default}
spec:
  type: RebuildInstance
  clusterName: a
  force: true
  rebuildFrom: [{componentName: db, inPlace: true, instances: [{name: a-db-0, targetNodeName: n9}]}]
