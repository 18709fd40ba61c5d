# The values of the webhook, of recovery and of the policies, away from their defaults.
recoverAfter: 30m
extraArgs: [--log-level=debug]
extraEnv: [{name: GOMEMLIMIT, value: 270MiB}]
writePolicy: {enabled: false}
networkPolicy:
  enabled: true
  metricsFrom: [{ipBlock: {cidr: 192.0.2.0/28}}]
  webhookFrom: [{ipBlock: {cidr: 192.0.2.16/28}}]
  apiServerTo: [{ipBlock: {cidr: 192.0.2.32/28}}]
  apiServerPorts: [7443]
admission: {port: 9443, secretName: own-certificate, caBundle: "-----BEGIN CERTIFICATE-----"}
eventLog: {enabled: true, existingClaim: own-claim}
podSecurityContext: {fsGroup: 1000}
