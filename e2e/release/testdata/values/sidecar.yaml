sidecar: {enabled: true, deployment: own-manager, serviceAccount: own-account}
