package store

// AnnotationOfflineInManifest with the value "true" on a Cluster is its owner's word that its manifest has its offlineInstances.
const AnnotationOfflineInManifest = "berth/offline-in-manifest"

// Applied holds the size that a Cluster's manifest gives each part that has offline instances, where that is known.
type Applied map[string]Size
