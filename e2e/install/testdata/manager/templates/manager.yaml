apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubeblocks
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kubeblocks
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: kubeblocks}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kubeblocks}
    spec:
      serviceAccountName: kubeblocks
      securityContext: {runAsNonRoot: true}
      imagePullSecrets: [{name: for-the-manager}]
      containers:
        - name: manager
          image: manager:{{ .Values.image.tag }}
          ports: [{containerPort: 8080}, {containerPort: 8081}, {containerPort: 9443}]
          volumeMounts: [{name: config, mountPath: /config}]
      volumes:
        - name: config
          configMap: {name: config}
