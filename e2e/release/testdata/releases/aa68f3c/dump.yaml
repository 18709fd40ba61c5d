apiVersion: v1
items:
- apiVersion: berth/v1
  kind: Dump
  listed:
  - Node
  - Namespace
  - Pod
  - Job
  - PersistentVolumeClaim
  - PersistentVolume
  - StorageClass
  - CSIDriver
  - CSINode
  - CSIStorageCapacity
  - VolumeAttachment
  - Cluster
  - Component
  - InstanceSet
  - OpsRequest
  - Backup
  - BackupRepo
  - Restore
  - Addon
  metadata:
    creationTimestamp: "2026-12-31T03:42:44Z"
    name: berth
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-31T03:41:38Z"
    labels:
      kubernetes.io/hostname: n1
      topology.kubernetes.io/zone: zone-1
    name: n1
    resourceVersion: "234"
    uid: 11735c32-9aeb-4fd4-bb7c-b1aa2609464b
  spec: {}
  status:
    allocatable:
      cpu: "8"
      memory: 32Gi
      pods: "110"
    conditions:
    - status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-31T03:41:38Z"
    labels:
      kubernetes.io/hostname: n2
      topology.kubernetes.io/zone: zone-2
    name: n2
    resourceVersion: "237"
    uid: 9ea0cea0-41a1-48de-975c-03fdeb858f86
  spec: {}
  status:
    allocatable:
      cpu: "8"
      memory: 32Gi
      pods: "110"
    conditions:
    - status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-31T03:41:38Z"
    labels:
      kubernetes.io/hostname: n3
      topology.kubernetes.io/zone: zone-3
    name: n3
    resourceVersion: "240"
    uid: 2760c279-af00-449e-baff-41d27fe98974
  spec: {}
  status:
    allocatable:
      cpu: "8"
      memory: 32Gi
      pods: "110"
    conditions:
    - status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-31T03:41:54Z"
    labels:
      kubernetes.io/hostname: host-4
      topology.kubernetes.io/zone: zone-1
    name: n4
    resourceVersion: "410"
    uid: 95f8f4f4-6b08-4be0-96ab-ecc54cef67b0
  spec: {}
  status:
    allocatable:
      cpu: "8"
      memory: 32Gi
      pods: "110"
    conditions:
    - status: "True"
      type: Ready
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-31T03:41:55Z"
    labels:
      kubernetes.io/metadata.name: berth-system
    name: berth-system
    resourceVersion: "429"
    uid: bd42b2e5-ce7f-4764-a6e6-2ea9138af177
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-31T03:41:33Z"
    labels:
      kubernetes.io/metadata.name: default
    name: default
    resourceVersion: "27"
    uid: 58dade0a-c0cb-4f7f-bfd5-285795427a20
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-31T03:41:37Z"
    labels:
      kubernetes.io/metadata.name: kb-system
    name: kb-system
    resourceVersion: "230"
    uid: c0412f44-74ce-4cff-9080-0b987367d0b0
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-31T03:41:33Z"
    labels:
      kubernetes.io/metadata.name: kube-node-lease
    name: kube-node-lease
    resourceVersion: "37"
    uid: 07e58a19-ec74-4ac7-9c7a-6cdf2455969a
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-31T03:41:32Z"
    labels:
      kubernetes.io/metadata.name: kube-public
    name: kube-public
    resourceVersion: "19"
    uid: 2e0f4147-1501-4ab6-b660-768b76f129ad
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-31T03:41:32Z"
    labels:
      kubernetes.io/metadata.name: kube-system
    name: kube-system
    resourceVersion: "9"
    uid: bf743853-9f3e-4c7c-b71f-6db55748e4e3
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-31T03:42:17Z"
    generation: 1
    labels:
      app.kubernetes.io/component: db
      app.kubernetes.io/instance: admitted
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
      apps.kubeblocks.io/pod-name: admitted-db-0
      controller-revision-hash: 8f356973a5
      workloads.kubeblocks.io/instance: admitted-db
      workloads.kubeblocks.io/managed-by: InstanceSet
    name: admitted-db-0
    namespace: default
    ownerReferences:
    - apiVersion: workloads.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: InstanceSet
      name: admitted-db
      uid: 81969092-a715-4dae-bfb1-86dcc6f1850b
    resourceVersion: "615"
    uid: 31e051d0-7aba-4a39-807d-04ee2472b799
  spec:
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels:
              app.kubernetes.io/instance: admitted
              apps.kubeblocks.io/component-name: db
          topologyKey: kubernetes.io/hostname
    containers:
    - image: db
      name: db
      ports:
      - containerPort: 3306
        name: db
        protocol: TCP
      resources: {}
    nodeName: n2
    schedulerName: default-scheduler
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: data
      persistentVolumeClaim:
        claimName: data-admitted-db-0
  status:
    conditions:
    - lastTransitionTime: "2026-12-31T03:42:19Z"
      status: "True"
      type: PodScheduled
    - lastTransitionTime: "2026-12-31T03:42:19Z"
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-31T03:42:19Z"
      status: "True"
      type: ContainersReady
    - lastTransitionTime: "2026-12-31T03:42:19Z"
      status: "True"
      type: Ready
    containerStatuses:
    - lastState: {}
      name: db
      ready: true
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-31T03:42:19Z"
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-31T03:42:20Z"
    generation: 1
    labels:
      app.kubernetes.io/component: replicated
      app.kubernetes.io/instance: moved
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
      apps.kubeblocks.io/pod-name: moved-db-0
      controller-revision-hash: 7165356ff3
      kubeblocks.io/role: primary
      workloads.kubeblocks.io/instance: moved-db
      workloads.kubeblocks.io/managed-by: InstanceSet
    name: moved-db-0
    namespace: default
    ownerReferences:
    - apiVersion: workloads.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: InstanceSet
      name: moved-db
      uid: 29bc74c0-c6a4-475b-b996-350e3bf4fba5
    resourceVersion: "668"
    uid: 7b68a3c4-ee3a-48d7-bc37-7a2294f0c063
  spec:
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels:
              app.kubernetes.io/instance: moved
              apps.kubeblocks.io/component-name: db
          topologyKey: kubernetes.io/hostname
    containers:
    - image: db
      name: db
      ports:
      - containerPort: 3306
        name: db
        protocol: TCP
      resources: {}
    nodeName: n1
    schedulerName: default-scheduler
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: data
      persistentVolumeClaim:
        claimName: data-moved-db-0
  status:
    conditions:
    - lastTransitionTime: "2026-12-31T03:42:24Z"
      status: "True"
      type: PodScheduled
    - lastTransitionTime: "2026-12-31T03:42:24Z"
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-31T03:42:24Z"
      status: "True"
      type: ContainersReady
    - lastTransitionTime: "2026-12-31T03:42:24Z"
      status: "True"
      type: Ready
    containerStatuses:
    - lastState: {}
      name: db
      ready: true
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-31T03:42:24Z"
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-31T03:42:29Z"
    generation: 1
    labels:
      app.kubernetes.io/component: replicated
      app.kubernetes.io/instance: moved
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
      apps.kubeblocks.io/pod-name: moved-db-2
      controller-revision-hash: 7165356ff3
      kubeblocks.io/role: secondary
      workloads.kubeblocks.io/instance: moved-db
      workloads.kubeblocks.io/managed-by: InstanceSet
    name: moved-db-2
    namespace: default
    ownerReferences:
    - apiVersion: workloads.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: InstanceSet
      name: moved-db
      uid: 29bc74c0-c6a4-475b-b996-350e3bf4fba5
    resourceVersion: "706"
    uid: 170fa3ad-a190-48d1-a4a0-d62522c6bebc
  spec:
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels:
              app.kubernetes.io/instance: moved
              apps.kubeblocks.io/component-name: db
          topologyKey: kubernetes.io/hostname
    containers:
    - image: db
      name: db
      ports:
      - containerPort: 3306
        name: db
        protocol: TCP
      resources: {}
    nodeName: n4
    nodeSelector:
      kubernetes.io/hostname: host-4
    schedulerName: default-scheduler
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: data
      persistentVolumeClaim:
        claimName: data-moved-db-2
  status:
    conditions:
    - lastTransitionTime: "2026-12-31T03:42:33Z"
      status: "True"
      type: PodScheduled
    - lastTransitionTime: "2026-12-31T03:42:33Z"
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-31T03:42:33Z"
      status: "True"
      type: ContainersReady
    - lastTransitionTime: "2026-12-31T03:42:33Z"
      status: "True"
      type: Ready
    containerStatuses:
    - lastState: {}
      name: db
      ready: true
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-31T03:42:33Z"
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-31T03:42:09Z"
    generation: 1
    labels:
      app.kubernetes.io/component: db
      app.kubernetes.io/instance: new
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
      apps.kubeblocks.io/pod-name: new-db-0
      controller-revision-hash: 2b1689547c
      workloads.kubeblocks.io/instance: new-db
      workloads.kubeblocks.io/managed-by: InstanceSet
    name: new-db-0
    namespace: default
    ownerReferences:
    - apiVersion: workloads.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: InstanceSet
      name: new-db
      uid: e093d5a0-6f41-4188-a063-515777326433
    resourceVersion: "560"
    uid: b0c6bab1-f93a-4b79-b08c-ebbbed85c1a5
  spec:
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels:
              app.kubernetes.io/instance: new
              apps.kubeblocks.io/component-name: db
          topologyKey: kubernetes.io/hostname
    containers:
    - image: db
      name: db
      ports:
      - containerPort: 3306
        name: db
        protocol: TCP
      resources: {}
    nodeName: n2
    schedulerName: default-scheduler
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: data
      persistentVolumeClaim:
        claimName: data-new-db-0
  status:
    conditions:
    - lastTransitionTime: "2026-12-31T03:42:12Z"
      status: "True"
      type: PodScheduled
    - lastTransitionTime: "2026-12-31T03:42:12Z"
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-31T03:42:12Z"
      status: "True"
      type: ContainersReady
    - lastTransitionTime: "2026-12-31T03:42:12Z"
      status: "True"
      type: Ready
    containerStatuses:
    - lastState: {}
      name: db
      ready: true
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-31T03:42:12Z"
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-31T03:41:43Z"
    generation: 1
    labels:
      app.kubernetes.io/component: db
      app.kubernetes.io/instance: old
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
      apps.kubeblocks.io/pod-name: old-db-0
      controller-revision-hash: 194e77583e
      workloads.kubeblocks.io/instance: old-db
      workloads.kubeblocks.io/managed-by: InstanceSet
    name: old-db-0
    namespace: default
    ownerReferences:
    - apiVersion: workloads.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: InstanceSet
      name: old-db
      uid: d5fa5158-43ba-47ee-934b-5053b0042c7c
    resourceVersion: "315"
    uid: bee18966-1570-4b89-9d9d-0adbe6ef9d96
  spec:
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchLabels:
              app.kubernetes.io/instance: old
              apps.kubeblocks.io/component-name: db
          topologyKey: kubernetes.io/hostname
    containers:
    - image: db
      name: db
      ports:
      - containerPort: 3306
        name: db
        protocol: TCP
      resources: {}
    nodeName: n2
    schedulerName: default-scheduler
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: data
      persistentVolumeClaim:
        claimName: data-old-db-0
  status:
    conditions:
    - lastTransitionTime: "2026-12-31T03:41:46Z"
      status: "True"
      type: PodScheduled
    - lastTransitionTime: "2026-12-31T03:41:46Z"
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-31T03:41:46Z"
      status: "True"
      type: ContainersReady
    - lastTransitionTime: "2026-12-31T03:41:46Z"
      status: "True"
      type: Ready
    containerStatuses:
    - lastState: {}
      name: db
      ready: true
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-31T03:41:46Z"
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-31T03:41:51Z"
    generation: 1
    labels:
      app.kubernetes.io/component: db
      app.kubernetes.io/instance: out
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
      apps.kubeblocks.io/pod-name: out-db-0
      controller-revision-hash: a7b3526b80
      workloads.kubeblocks.io/instance: out-db
      workloads.kubeblocks.io/managed-by: InstanceSet
    name: out-db-0
    namespace: default
    ownerReferences:
    - apiVersion: workloads.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: InstanceSet
      name: out-db
      uid: 00dca666-e471-4c47-aa90-ffe4dffe287b
    resourceVersion: "403"
    uid: 0533846f-c8d7-4f0b-85dc-6e10b631d1a1
  spec:
    containers:
    - image: db
      name: db
      ports:
      - containerPort: 3306
        name: db
        protocol: TCP
      resources: {}
    nodeName: n1
    schedulerName: default-scheduler
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: data
      persistentVolumeClaim:
        claimName: data-out-db-0
  status:
    conditions:
    - lastTransitionTime: "2026-12-31T03:41:54Z"
      status: "True"
      type: PodScheduled
    - lastTransitionTime: "2026-12-31T03:41:54Z"
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-31T03:41:54Z"
      status: "True"
      type: ContainersReady
    - lastTransitionTime: "2026-12-31T03:41:54Z"
      status: "True"
      type: Ready
    containerStatuses:
    - lastState: {}
      name: db
      ready: true
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-31T03:41:54Z"
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-31T03:42:04Z"
    generation: 1
    labels:
      app.kubernetes.io/component: db
      app.kubernetes.io/instance: out
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
      apps.kubeblocks.io/pod-name: out-db-2
      controller-revision-hash: a7b3526b80
      workloads.kubeblocks.io/instance: out-db
      workloads.kubeblocks.io/managed-by: InstanceSet
    name: out-db-2
    namespace: default
    ownerReferences:
    - apiVersion: workloads.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: InstanceSet
      name: out-db
      uid: 00dca666-e471-4c47-aa90-ffe4dffe287b
    resourceVersion: "519"
    uid: b01a470c-3628-462e-b369-4702628abd2e
  spec:
    containers:
    - image: db
      name: db
      ports:
      - containerPort: 3306
        name: db
        protocol: TCP
      resources: {}
    nodeName: n4
    nodeSelector:
      kubernetes.io/hostname: host-4
    schedulerName: default-scheduler
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: data
      persistentVolumeClaim:
        claimName: data-out-db-2
  status:
    conditions:
    - lastTransitionTime: "2026-12-31T03:42:07Z"
      status: "True"
      type: PodScheduled
    - lastTransitionTime: "2026-12-31T03:42:07Z"
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-31T03:42:07Z"
      status: "True"
      type: ContainersReady
    - lastTransitionTime: "2026-12-31T03:42:07Z"
      status: "True"
      type: Ready
    containerStatuses:
    - lastState: {}
      name: db
      ready: true
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-31T03:42:07Z"
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-31T03:41:38Z"
    generation: 1
    labels:
      app.kubernetes.io/component: apps
      app.kubernetes.io/instance: kubeblocks
      app.kubernetes.io/name: kubeblocks
    name: kubeblocks-n1
    namespace: kb-system
    resourceVersion: "236"
    uid: cdd81dfe-f04b-43c7-8ccd-311e9f1ba839
  spec:
    containers:
    - image: kubeblocks
      name: manager
      resources: {}
    nodeName: n1
    schedulerName: default-scheduler
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastTransitionTime: "2026-12-31T03:41:38Z"
      status: "True"
      type: PodScheduled
    - lastTransitionTime: "2026-12-31T03:41:38Z"
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-31T03:41:38Z"
      status: "True"
      type: ContainersReady
    - lastTransitionTime: "2026-12-31T03:41:38Z"
      status: "True"
      type: Ready
    containerStatuses:
    - lastState: {}
      name: manager
      ready: true
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-31T03:41:38Z"
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-31T03:41:38Z"
    generation: 1
    labels:
      app.kubernetes.io/component: apps
      app.kubernetes.io/instance: kubeblocks
      app.kubernetes.io/name: kubeblocks
    name: kubeblocks-n2
    namespace: kb-system
    resourceVersion: "239"
    uid: 1a260eee-09a2-4c6d-8959-31eb5461be90
  spec:
    containers:
    - image: kubeblocks
      name: manager
      resources: {}
    nodeName: n2
    schedulerName: default-scheduler
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastTransitionTime: "2026-12-31T03:41:38Z"
      status: "True"
      type: PodScheduled
    - lastTransitionTime: "2026-12-31T03:41:38Z"
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-31T03:41:38Z"
      status: "True"
      type: ContainersReady
    - lastTransitionTime: "2026-12-31T03:41:38Z"
      status: "True"
      type: Ready
    containerStatuses:
    - lastState: {}
      name: manager
      ready: true
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-31T03:41:38Z"
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-31T03:41:38Z"
    generation: 1
    labels:
      app.kubernetes.io/component: apps
      app.kubernetes.io/instance: kubeblocks
      app.kubernetes.io/name: kubeblocks
    name: kubeblocks-n3
    namespace: kb-system
    resourceVersion: "242"
    uid: 05d3cec6-f098-4da5-8094-0648fac5f987
  spec:
    containers:
    - image: kubeblocks
      name: manager
      resources: {}
    nodeName: n3
    schedulerName: default-scheduler
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastTransitionTime: "2026-12-31T03:41:38Z"
      status: "True"
      type: PodScheduled
    - lastTransitionTime: "2026-12-31T03:41:38Z"
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-31T03:41:38Z"
      status: "True"
      type: ContainersReady
    - lastTransitionTime: "2026-12-31T03:41:38Z"
      status: "True"
      type: Ready
    containerStatuses:
    - lastState: {}
      name: manager
      ready: true
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-31T03:41:38Z"
    phase: Running
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      pv.kubernetes.io/bind-completed: "yes"
      volume.kubernetes.io/selected-node: n2
    creationTimestamp: "2026-12-31T03:42:13Z"
    labels:
      app.kubernetes.io/component: db
      app.kubernetes.io/instance: admitted
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
      apps.kubeblocks.io/pod-name: admitted-db-0
      apps.kubeblocks.io/vct-name: data
      workloads.kubeblocks.io/instance: admitted-db
      workloads.kubeblocks.io/managed-by: InstanceSet
    name: data-admitted-db-0
    namespace: default
    resourceVersion: "592"
    uid: c2d5bd52-3bf5-46f1-8188-d69217302898
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: local
    volumeMode: Filesystem
    volumeName: pvc-c2d5bd52-3bf5-46f1-8188-d69217302898
  status:
    capacity:
      storage: 1Gi
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      pv.kubernetes.io/bind-completed: "yes"
      volume.kubernetes.io/selected-node: n1
    creationTimestamp: "2026-12-31T03:42:20Z"
    labels:
      app.kubernetes.io/component: replicated
      app.kubernetes.io/instance: moved
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
      apps.kubeblocks.io/pod-name: moved-db-0
      apps.kubeblocks.io/vct-name: data
      workloads.kubeblocks.io/instance: moved-db
      workloads.kubeblocks.io/managed-by: InstanceSet
    name: data-moved-db-0
    namespace: default
    ownerReferences:
    - apiVersion: workloads.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: InstanceSet
      name: moved-db
      uid: 29bc74c0-c6a4-475b-b996-350e3bf4fba5
    resourceVersion: "652"
    uid: f6608028-0cf5-4e20-a525-82d25d5e0204
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: local
    volumeMode: Filesystem
    volumeName: pvc-f6608028-0cf5-4e20-a525-82d25d5e0204
  status:
    capacity:
      storage: 1Gi
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      pv.kubernetes.io/bind-completed: "yes"
      volume.kubernetes.io/selected-node: n4
    creationTimestamp: "2026-12-31T03:42:29Z"
    labels:
      app.kubernetes.io/component: replicated
      app.kubernetes.io/instance: moved
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
      apps.kubeblocks.io/pod-name: moved-db-2
      apps.kubeblocks.io/vct-name: data
      workloads.kubeblocks.io/instance: moved-db
      workloads.kubeblocks.io/managed-by: InstanceSet
    name: data-moved-db-2
    namespace: default
    ownerReferences:
    - apiVersion: workloads.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: InstanceSet
      name: moved-db
      uid: 29bc74c0-c6a4-475b-b996-350e3bf4fba5
    resourceVersion: "699"
    uid: 39ebc2e7-d385-4a8f-83f9-221700f63f57
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: local
    volumeMode: Filesystem
    volumeName: pvc-39ebc2e7-d385-4a8f-83f9-221700f63f57
  status:
    capacity:
      storage: 1Gi
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      pv.kubernetes.io/bind-completed: "yes"
      volume.kubernetes.io/selected-node: n2
    creationTimestamp: "2026-12-31T03:41:50Z"
    labels:
      app.kubernetes.io/component: db
      app.kubernetes.io/instance: new
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
      apps.kubeblocks.io/pod-name: new-db-0
      apps.kubeblocks.io/vct-name: data
      workloads.kubeblocks.io/instance: new-db
      workloads.kubeblocks.io/managed-by: InstanceSet
    name: data-new-db-0
    namespace: default
    resourceVersion: "514"
    uid: 885cdd67-3f92-4bd8-9b3d-5c4b20936cc2
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: local
    volumeMode: Filesystem
    volumeName: pvc-885cdd67-3f92-4bd8-9b3d-5c4b20936cc2
  status:
    capacity:
      storage: 1Gi
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      pv.kubernetes.io/bind-completed: "yes"
      volume.kubernetes.io/selected-node: n2
    creationTimestamp: "2026-12-31T03:41:43Z"
    labels:
      app.kubernetes.io/component: db
      app.kubernetes.io/instance: old
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
      apps.kubeblocks.io/pod-name: old-db-0
      apps.kubeblocks.io/vct-name: data
      workloads.kubeblocks.io/instance: old-db
      workloads.kubeblocks.io/managed-by: InstanceSet
    name: data-old-db-0
    namespace: default
    ownerReferences:
    - apiVersion: workloads.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: InstanceSet
      name: old-db
      uid: d5fa5158-43ba-47ee-934b-5053b0042c7c
    resourceVersion: "311"
    uid: a143df9b-1c99-445d-b258-e55a46753ac1
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: local
    volumeMode: Filesystem
    volumeName: pvc-a143df9b-1c99-445d-b258-e55a46753ac1
  status:
    capacity:
      storage: 1Gi
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      pv.kubernetes.io/bind-completed: "yes"
      volume.kubernetes.io/selected-node: n1
    creationTimestamp: "2026-12-31T03:41:51Z"
    labels:
      app.kubernetes.io/component: db
      app.kubernetes.io/instance: out
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
      apps.kubeblocks.io/pod-name: out-db-0
      apps.kubeblocks.io/vct-name: data
      workloads.kubeblocks.io/instance: out-db
      workloads.kubeblocks.io/managed-by: InstanceSet
    name: data-out-db-0
    namespace: default
    ownerReferences:
    - apiVersion: workloads.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: InstanceSet
      name: out-db
      uid: 00dca666-e471-4c47-aa90-ffe4dffe287b
    resourceVersion: "389"
    uid: 7252a02f-b24d-4d42-b888-b108eacdf668
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: network
    volumeMode: Filesystem
    volumeName: pvc-7252a02f-b24d-4d42-b888-b108eacdf668
  status:
    capacity:
      storage: 1Gi
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      pv.kubernetes.io/bind-completed: "yes"
      volume.kubernetes.io/selected-node: n4
    creationTimestamp: "2026-12-31T03:41:55Z"
    labels:
      app.kubernetes.io/component: db
      app.kubernetes.io/instance: out
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
      apps.kubeblocks.io/pod-name: out-db-2
      apps.kubeblocks.io/vct-name: data
      workloads.kubeblocks.io/instance: out-db
      workloads.kubeblocks.io/managed-by: InstanceSet
    name: data-out-db-2
    namespace: default
    ownerReferences:
    - apiVersion: workloads.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: InstanceSet
      name: out-db
      uid: 00dca666-e471-4c47-aa90-ffe4dffe287b
    resourceVersion: "488"
    uid: 9a44fa4d-ee44-4d09-bcb5-c5f668dbcdd0
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: network
    volumeMode: Filesystem
    volumeName: pvc-9a44fa4d-ee44-4d09-bcb5-c5f668dbcdd0
  status:
    capacity:
      storage: 1Gi
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      pv.kubernetes.io/bind-completed: "yes"
      volume.kubernetes.io/selected-node: n2
    creationTimestamp: "2026-12-31T03:41:47Z"
    labels:
      dataprotection.kubeblocks.io/backup-repo-name: repo
    name: pvc-repo-ffb282
    namespace: default
    ownerReferences:
    - apiVersion: dataprotection.kubeblocks.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: BackupRepo
      name: repo
      uid: ffb2827b-2ca3-4fdb-8b85-24d69169f3d9
    resourceVersion: "338"
    uid: a79ba505-612e-48a3-a4b3-f693baee542c
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 10Gi
    storageClassName: local
    volumeMode: Filesystem
    volumeName: pvc-a79ba505-612e-48a3-a4b3-f693baee542c
  status:
    capacity:
      storage: 10Gi
    phase: Bound
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:42:30Z"
    name: pvc-39ebc2e7-d385-4a8f-83f9-221700f63f57
    resourceVersion: "695"
    uid: 9b84df76-7738-4bf5-8507-82d5e9581157
  spec:
    claimRef:
      name: data-moved-db-2
      namespace: default
    csi:
      driver: local.sim.test
    nodeAffinity:
      required:
        nodeSelectorTerms:
        - matchExpressions:
          - key: kubernetes.io/hostname
            operator: In
            values:
            - host-4
    storageClassName: local
  status:
    phase: Bound
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:41:51Z"
    name: pvc-7252a02f-b24d-4d42-b888-b108eacdf668
    resourceVersion: "383"
    uid: 7fff8072-6151-4a3d-b115-d55b4b71be04
  spec:
    claimRef:
      name: data-out-db-0
      namespace: default
    csi:
      driver: network.sim.test
    storageClassName: network
  status:
    phase: Bound
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:42:06Z"
    name: pvc-885cdd67-3f92-4bd8-9b3d-5c4b20936cc2
    resourceVersion: "511"
    uid: 84672dc1-abe2-4ab2-a0ba-aea2622f5208
  spec:
    claimRef:
      name: data-new-db-0
      namespace: default
    csi:
      driver: local.sim.test
    nodeAffinity:
      required:
        nodeSelectorTerms:
        - matchExpressions:
          - key: kubernetes.io/hostname
            operator: In
            values:
            - n2
    storageClassName: local
  status:
    phase: Bound
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:42:04Z"
    name: pvc-9a44fa4d-ee44-4d09-bcb5-c5f668dbcdd0
    resourceVersion: "479"
    uid: ea7c82ec-823c-4f99-b332-550f34dec7ad
  spec:
    claimRef:
      name: data-out-db-2
      namespace: default
    csi:
      driver: network.sim.test
    storageClassName: network
  status:
    phase: Bound
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:41:43Z"
    name: pvc-a143df9b-1c99-445d-b258-e55a46753ac1
    resourceVersion: "309"
    uid: 4ab63f7c-db4a-43f6-a5f3-14260566c8f4
  spec:
    claimRef:
      name: data-old-db-0
      namespace: default
    csi:
      driver: local.sim.test
    nodeAffinity:
      required:
        nodeSelectorTerms:
        - matchExpressions:
          - key: kubernetes.io/hostname
            operator: In
            values:
            - n2
    storageClassName: local
  status:
    phase: Bound
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:41:48Z"
    name: pvc-a79ba505-612e-48a3-a4b3-f693baee542c
    resourceVersion: "336"
    uid: ab9cb7b8-9bb8-41e0-a848-c0985bd9f5ce
  spec:
    claimRef:
      name: pvc-repo-ffb282
      namespace: default
    csi:
      driver: local.sim.test
    nodeAffinity:
      required:
        nodeSelectorTerms:
        - matchExpressions:
          - key: kubernetes.io/hostname
            operator: In
            values:
            - n2
    storageClassName: local
  status:
    phase: Bound
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:42:14Z"
    name: pvc-c2d5bd52-3bf5-46f1-8188-d69217302898
    resourceVersion: "589"
    uid: 227b83ed-4744-4ec7-ae92-6d0346b9eef3
  spec:
    claimRef:
      name: data-admitted-db-0
      namespace: default
    csi:
      driver: local.sim.test
    nodeAffinity:
      required:
        nodeSelectorTerms:
        - matchExpressions:
          - key: kubernetes.io/hostname
            operator: In
            values:
            - n2
    storageClassName: local
  status:
    phase: Bound
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:42:21Z"
    name: pvc-f6608028-0cf5-4e20-a525-82d25d5e0204
    resourceVersion: "648"
    uid: 30b5164a-b4f8-4759-a4ce-62265225940a
  spec:
    claimRef:
      name: data-moved-db-0
      namespace: default
    csi:
      driver: local.sim.test
    nodeAffinity:
      required:
        nodeSelectorTerms:
        - matchExpressions:
          - key: kubernetes.io/hostname
            operator: In
            values:
            - n1
    storageClassName: local
  status:
    phase: Bound
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata:
    creationTimestamp: "2026-12-31T03:41:37Z"
    name: local
    resourceVersion: "231"
    uid: 64b7b85a-e954-402b-8361-f637a69dff1c
  provisioner: local.sim.test
  volumeBindingMode: WaitForFirstConsumer
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata:
    creationTimestamp: "2026-12-31T03:41:37Z"
    name: network
    resourceVersion: "233"
    uid: 6c9be427-6726-4ea0-a304-b6e36a47828d
  provisioner: network.sim.test
  volumeBindingMode: WaitForFirstConsumer
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata:
    creationTimestamp: "2026-12-31T03:41:37Z"
    name: zonal
    resourceVersion: "232"
    uid: 7a47f05b-1f6f-45a0-9aee-e59f2a3c9bd5
  provisioner: zonal.sim.test
  volumeBindingMode: WaitForFirstConsumer
- apiVersion: apps.kubeblocks.io/v1
  kind: Cluster
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:42:12Z"
    generation: 1
    name: admitted
    namespace: default
    resourceVersion: "631"
    uid: 0353e480-a103-41f7-ad6b-c50cb119e719
  spec:
    componentSpecs:
    - componentDef: db
      name: db
      replicas: 1
      schedulingPolicy:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: admitted
                  apps.kubeblocks.io/component-name: db
              topologyKey: kubernetes.io/hostname
      volumeClaimTemplates:
      - name: data
        spec:
          accessModes:
          - ReadWriteOnce
          resources:
            requests:
              storage: 1Gi
          storageClassName: local
  status:
    observedGeneration: 1
    phase: Running
- apiVersion: apps.kubeblocks.io/v1
  kind: Cluster
  metadata:
    creationTimestamp: "2026-12-31T03:42:20Z"
    generation: 3
    name: moved
    namespace: default
    resourceVersion: "726"
    uid: 353ccade-b0ca-4618-8bbb-8b53ec3c911c
  spec:
    componentSpecs:
    - componentDef: replicated
      name: db
      offlineInstances:
      - moved-db-1
      replicas: 2
      schedulingPolicy:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: moved
                  apps.kubeblocks.io/component-name: db
              topologyKey: kubernetes.io/hostname
      volumeClaimTemplates:
      - name: data
        spec:
          accessModes:
          - ReadWriteOnce
          resources:
            requests:
              storage: 1Gi
          storageClassName: local
  status:
    observedGeneration: 3
    phase: Running
- apiVersion: apps.kubeblocks.io/v1
  kind: Cluster
  metadata:
    annotations:
      berth/repairs: '{"v":1,"operations":{"Cluster/new":{"request":"202d5007-b5b9-4d6f-a572-eecff8bd3a57","attempts":1,"at":1798688521}}}'
    creationTimestamp: "2026-12-31T03:41:50Z"
    generation: 2
    name: new
    namespace: default
    resourceVersion: "570"
    uid: 202d5007-b5b9-4d6f-a572-eecff8bd3a57
  spec:
    componentSpecs:
    - componentDef: db
      name: db
      replicas: 1
      schedulingPolicy:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: new
                  apps.kubeblocks.io/component-name: db
              topologyKey: kubernetes.io/hostname
      volumeClaimTemplates:
      - name: data
        spec:
          accessModes:
          - ReadWriteOnce
          resources:
            requests:
              storage: 1Gi
          storageClassName: local
  status:
    observedGeneration: 2
    phase: Running
- apiVersion: apps.kubeblocks.io/v1
  kind: Cluster
  metadata:
    creationTimestamp: "2026-12-31T03:41:43Z"
    generation: 1
    name: old
    namespace: default
    resourceVersion: "318"
    uid: 9f6d7a6b-09ae-4f4b-872d-7373d8ce18d4
  spec:
    componentSpecs:
    - componentDef: db
      name: db
      replicas: 1
      schedulingPolicy:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: old
                  apps.kubeblocks.io/component-name: db
              topologyKey: kubernetes.io/hostname
      volumeClaimTemplates:
      - name: data
        spec:
          accessModes:
          - ReadWriteOnce
          resources:
            requests:
              storage: 1Gi
          storageClassName: local
  status:
    observedGeneration: 1
    phase: Running
- apiVersion: apps.kubeblocks.io/v1
  kind: Cluster
  metadata:
    creationTimestamp: "2026-12-31T03:41:51Z"
    generation: 3
    name: out
    namespace: default
    resourceVersion: "557"
    uid: b0858dd6-1e7d-4e40-9593-c12f66aa7ea0
  spec:
    componentSpecs:
    - componentDef: db
      name: db
      offlineInstances:
      - out-db-1
      replicas: 2
      volumeClaimTemplates:
      - name: data
        spec:
          accessModes:
          - ReadWriteOnce
          resources:
            requests:
              storage: 1Gi
          storageClassName: network
  status:
    observedGeneration: 3
    phase: Running
- apiVersion: apps.kubeblocks.io/v1
  kind: Component
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:42:13Z"
    generation: 1
    labels:
      app.kubernetes.io/component: db
      app.kubernetes.io/instance: admitted
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
    name: admitted-db
    namespace: default
    ownerReferences:
    - apiVersion: apps.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: Cluster
      name: admitted
      uid: 0353e480-a103-41f7-ad6b-c50cb119e719
    resourceVersion: "630"
    uid: 316217fb-902d-4cca-bb4b-ed8ca9bc4220
  spec:
    compDef: db
    replicas: 1
    schedulingPolicy:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - labelSelector:
              matchLabels:
                app.kubernetes.io/instance: admitted
                apps.kubeblocks.io/component-name: db
            topologyKey: kubernetes.io/hostname
    volumeClaimTemplates:
    - name: data
      spec:
        accessModes:
        - ReadWriteOnce
        resources:
          requests:
            storage: 1Gi
        storageClassName: local
  status:
    observedGeneration: 1
    phase: Running
- apiVersion: apps.kubeblocks.io/v1
  kind: Component
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:42:20Z"
    generation: 3
    labels:
      app.kubernetes.io/component: replicated
      app.kubernetes.io/instance: moved
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
    name: moved-db
    namespace: default
    ownerReferences:
    - apiVersion: apps.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: Cluster
      name: moved
      uid: 353ccade-b0ca-4618-8bbb-8b53ec3c911c
    resourceVersion: "722"
    uid: e648ff01-fa71-4e63-81d5-0ac0f91afad8
  spec:
    compDef: replicated
    offlineInstances:
    - moved-db-1
    replicas: 2
    schedulingPolicy:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - labelSelector:
              matchLabels:
                app.kubernetes.io/instance: moved
                apps.kubeblocks.io/component-name: db
            topologyKey: kubernetes.io/hostname
    volumeClaimTemplates:
    - name: data
      spec:
        accessModes:
        - ReadWriteOnce
        resources:
          requests:
            storage: 1Gi
        storageClassName: local
  status:
    observedGeneration: 3
    phase: Running
- apiVersion: apps.kubeblocks.io/v1
  kind: Component
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:41:50Z"
    generation: 2
    labels:
      app.kubernetes.io/component: db
      app.kubernetes.io/instance: new
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
    name: new-db
    namespace: default
    ownerReferences:
    - apiVersion: apps.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: Cluster
      name: new
      uid: 202d5007-b5b9-4d6f-a572-eecff8bd3a57
    resourceVersion: "568"
    uid: d1c6d52e-9e2f-449f-82e6-538fdbd32f69
  spec:
    compDef: db
    replicas: 1
    schedulingPolicy:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - labelSelector:
              matchLabels:
                app.kubernetes.io/instance: new
                apps.kubeblocks.io/component-name: db
            topologyKey: kubernetes.io/hostname
    volumeClaimTemplates:
    - name: data
      spec:
        accessModes:
        - ReadWriteOnce
        resources:
          requests:
            storage: 1Gi
        storageClassName: local
  status:
    observedGeneration: 2
    phase: Running
- apiVersion: apps.kubeblocks.io/v1
  kind: Component
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:41:43Z"
    generation: 1
    labels:
      app.kubernetes.io/component: db
      app.kubernetes.io/instance: old
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
    name: old-db
    namespace: default
    ownerReferences:
    - apiVersion: apps.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: Cluster
      name: old
      uid: 9f6d7a6b-09ae-4f4b-872d-7373d8ce18d4
    resourceVersion: "317"
    uid: c575b413-e8cf-45b2-921d-6f88fd2ac3ad
  spec:
    compDef: db
    replicas: 1
    schedulingPolicy:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - labelSelector:
              matchLabels:
                app.kubernetes.io/instance: old
                apps.kubeblocks.io/component-name: db
            topologyKey: kubernetes.io/hostname
    volumeClaimTemplates:
    - name: data
      spec:
        accessModes:
        - ReadWriteOnce
        resources:
          requests:
            storage: 1Gi
        storageClassName: local
  status:
    observedGeneration: 1
    phase: Running
- apiVersion: apps.kubeblocks.io/v1
  kind: Component
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:41:51Z"
    generation: 3
    labels:
      app.kubernetes.io/component: db
      app.kubernetes.io/instance: out
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
    name: out-db
    namespace: default
    ownerReferences:
    - apiVersion: apps.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: Cluster
      name: out
      uid: b0858dd6-1e7d-4e40-9593-c12f66aa7ea0
    resourceVersion: "549"
    uid: 3329cec9-8fa7-4bee-93e7-f1cd66e0de9f
  spec:
    compDef: db
    offlineInstances:
    - out-db-1
    replicas: 2
    volumeClaimTemplates:
    - name: data
      spec:
        accessModes:
        - ReadWriteOnce
        resources:
          requests:
            storage: 1Gi
        storageClassName: network
  status:
    observedGeneration: 3
    phase: Running
- apiVersion: workloads.kubeblocks.io/v1
  kind: InstanceSet
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:42:16Z"
    generation: 1
    labels:
      app.kubernetes.io/instance: admitted
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
    name: admitted-db
    namespace: default
    ownerReferences:
    - apiVersion: apps.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: Component
      name: admitted-db
      uid: 316217fb-902d-4cca-bb4b-ed8ca9bc4220
    resourceVersion: "616"
    uid: 81969092-a715-4dae-bfb1-86dcc6f1850b
  spec:
    podManagementPolicy: Parallel
    replicas: 1
    template:
      spec:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: admitted
                  apps.kubeblocks.io/component-name: db
              topologyKey: kubernetes.io/hostname
        containers:
        - image: db
          name: db
          ports:
          - containerPort: 3306
            name: db
          resources: {}
  status:
    observedGeneration: 1
    updateRevisions:
      admitted-db-0: 8f356973a5
- apiVersion: workloads.kubeblocks.io/v1
  kind: InstanceSet
  metadata:
    annotations:
      workloads.kubeblocks.io/node-selector-once: '{"moved-db-2":"host-4"}'
    creationTimestamp: "2026-12-31T03:42:20Z"
    generation: 3
    labels:
      app.kubernetes.io/instance: moved
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
    name: moved-db
    namespace: default
    ownerReferences:
    - apiVersion: apps.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: Component
      name: moved-db
      uid: e648ff01-fa71-4e63-81d5-0ac0f91afad8
    resourceVersion: "719"
    uid: 29bc74c0-c6a4-475b-b996-350e3bf4fba5
  spec:
    minReadySeconds: 2
    podManagementPolicy: Parallel
    replicas: 2
    roles:
    - name: primary
      updatePriority: 2
    - name: secondary
      updatePriority: 1
    template:
      spec:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: moved
                  apps.kubeblocks.io/component-name: db
              topologyKey: kubernetes.io/hostname
        containers:
        - image: db
          name: db
          ports:
          - containerPort: 3306
            name: db
          resources: {}
  status:
    observedGeneration: 3
    updateRevisions:
      moved-db-0: 7165356ff3
      moved-db-2: 7165356ff3
- apiVersion: workloads.kubeblocks.io/v1
  kind: InstanceSet
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:42:09Z"
    generation: 1
    labels:
      app.kubernetes.io/instance: new
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
    name: new-db
    namespace: default
    ownerReferences:
    - apiVersion: apps.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: Component
      name: new-db
      uid: d1c6d52e-9e2f-449f-82e6-538fdbd32f69
    resourceVersion: "561"
    uid: e093d5a0-6f41-4188-a063-515777326433
  spec:
    podManagementPolicy: Parallel
    replicas: 1
    template:
      spec:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: new
                  apps.kubeblocks.io/component-name: db
              topologyKey: kubernetes.io/hostname
        containers:
        - image: db
          name: db
          ports:
          - containerPort: 3306
            name: db
          resources: {}
  status:
    observedGeneration: 1
    updateRevisions:
      new-db-0: 2b1689547c
- apiVersion: workloads.kubeblocks.io/v1
  kind: InstanceSet
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:41:43Z"
    generation: 1
    labels:
      app.kubernetes.io/instance: old
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
    name: old-db
    namespace: default
    ownerReferences:
    - apiVersion: apps.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: Component
      name: old-db
      uid: c575b413-e8cf-45b2-921d-6f88fd2ac3ad
    resourceVersion: "316"
    uid: d5fa5158-43ba-47ee-934b-5053b0042c7c
  spec:
    podManagementPolicy: Parallel
    replicas: 1
    template:
      spec:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: old
                  apps.kubeblocks.io/component-name: db
              topologyKey: kubernetes.io/hostname
        containers:
        - image: db
          name: db
          ports:
          - containerPort: 3306
            name: db
          resources: {}
  status:
    observedGeneration: 1
    updateRevisions:
      old-db-0: 194e77583e
- apiVersion: workloads.kubeblocks.io/v1
  kind: InstanceSet
  metadata:
    annotations:
      berth/repairs: '{"v":1,"operations":{"OpsRequest/out/out-db-1":{"request":"ac2d77c8-f9c0-4cc8-b3f9-4e51bc39c939","attempts":1,"at":1798688521,"pod":"out-db-2","node":"host-4"}}}'
    creationTimestamp: "2026-12-31T03:41:51Z"
    generation: 3
    labels:
      app.kubernetes.io/instance: out
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
    name: out-db
    namespace: default
    ownerReferences:
    - apiVersion: apps.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: Component
      name: out-db
      uid: 3329cec9-8fa7-4bee-93e7-f1cd66e0de9f
    resourceVersion: "542"
    uid: 00dca666-e471-4c47-aa90-ffe4dffe287b
  spec:
    podManagementPolicy: Parallel
    replicas: 2
    template:
      spec:
        containers:
        - image: db
          name: db
          ports:
          - containerPort: 3306
            name: db
          resources: {}
  status:
    observedGeneration: 3
    updateRevisions:
      out-db-0: a7b3526b80
      out-db-2: a7b3526b80
- apiVersion: operations.kubeblocks.io/v1alpha1
  kind: OpsRequest
  metadata:
    creationTimestamp: "2026-12-31T03:41:54Z"
    generation: 1
    labels:
      app.kubernetes.io/instance: out
      operations.kubeblocks.io/ops-type: RebuildInstance
    name: out
    namespace: default
    ownerReferences:
    - apiVersion: apps.kubeblocks.io/v1
      kind: Cluster
      name: out
      uid: b0858dd6-1e7d-4e40-9593-c12f66aa7ea0
    resourceVersion: "545"
    uid: ac2d77c8-f9c0-4cc8-b3f9-4e51bc39c939
  spec:
    clusterName: out
    force: true
    rebuildFrom:
    - componentName: db
      inPlace: false
      instances:
      - name: out-db-1
        targetNodeName: n4
    type: RebuildInstance
  status:
    completionTimestamp: "2026-12-31T03:42:09Z"
    components:
      db:
        progressDetails:
        - message: 'Scaling out a new pod: out-db-2, status: '
          objectKey: Pod/out-db-1
          status: Succeed
    phase: Succeed
    startTimestamp: "2026-12-31T03:41:55Z"
- apiVersion: operations.kubeblocks.io/v1alpha1
  kind: OpsRequest
  metadata:
    annotations:
      berth/moves: n3/moved-db-1
    creationTimestamp: "2026-12-31T03:42:28Z"
    generation: 1
    labels:
      app.kubernetes.io/instance: moved
      berth/made-for: move
      operations.kubeblocks.io/ops-type: RebuildInstance
    name: rebuild-moved-db-1-c8ce9
    namespace: default
    ownerReferences:
    - apiVersion: apps.kubeblocks.io/v1
      kind: Cluster
      name: moved
      uid: 353ccade-b0ca-4618-8bbb-8b53ec3c911c
    resourceVersion: "724"
    uid: 39774bed-2d95-4a59-b246-0edbee8f2d0f
  spec:
    clusterName: moved
    force: true
    rebuildFrom:
    - componentName: db
      inPlace: false
      instances:
      - name: moved-db-1
        targetNodeName: host-4
    type: RebuildInstance
  status:
    completionTimestamp: "2026-12-31T03:42:36Z"
    components:
      db:
        progressDetails:
        - message: 'Scaling out a new pod: moved-db-2, status: '
          objectKey: Pod/moved-db-1
          status: Succeed
    phase: Succeed
    startTimestamp: "2026-12-31T03:42:28Z"
- apiVersion: dataprotection.kubeblocks.io/v1alpha1
  kind: Backup
  metadata:
    annotations:
      kubeblocks.io/cluster-snapshot: '{"metadata":{"name":"old","namespace":"default"},"spec":{"componentSpecs":[{"componentDef":"db","name":"db","replicas":1,"schedulingPolicy":{"affinity":{"podAntiAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[{"labelSelector":{"matchLabels":{"app.kubernetes.io/instance":"old","apps.kubeblocks.io/component-name":"db"}},"topologyKey":"kubernetes.io/hostname"}]}}},"volumeClaimTemplates":[{"name":"data","spec":{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}},"storageClassName":"local"}}]}]}}'
    creationTimestamp: "2026-12-31T03:41:47Z"
    generation: 1
    labels:
      app.kubernetes.io/instance: old
      app.kubernetes.io/managed-by: kubeblocks-dataprotection
      apps.kubeblocks.io/component-name: db
      dataprotection.kubeblocks.io/backup-repo-name: repo
    name: nightly
    namespace: default
    resourceVersion: "347"
    uid: 3103087e-4a3b-4940-935e-fa01b6eebd4f
  spec:
    backupMethod: beside
  status:
    backupMethod:
      actionSetName: beside
      snapshotVolumes: false
      targetVolumes:
        volumeMounts:
        - name: data
    backupRepoName: repo
    persistentVolumeClaimName: pvc-repo-ffb282
    phase: Completed
- apiVersion: dataprotection.kubeblocks.io/v1alpha1
  kind: BackupRepo
  metadata:
    creationTimestamp: "2026-12-31T03:41:40Z"
    generation: 1
    name: repo
    resourceVersion: "284"
    uid: ffb2827b-2ca3-4fdb-8b85-24d69169f3d9
  status:
    phase: Ready
- apiVersion: dataprotection.kubeblocks.io/v1alpha1
  kind: Restore
  metadata:
    creationTimestamp: "2026-12-31T03:42:19Z"
    generation: 1
    labels:
      app.kubernetes.io/instance: admitted
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
    name: admitted-db-0353e480-postready
    namespace: default
    ownerReferences:
    - apiVersion: apps.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: Component
      name: admitted-db
      uid: 316217fb-902d-4cca-bb4b-ed8ca9bc4220
    resourceVersion: "625"
    uid: ecf0881c-c1a6-42ab-865e-2386cd27e129
  spec:
    backup:
      name: nightly
      namespace: default
  status:
    phase: Completed
- apiVersion: dataprotection.kubeblocks.io/v1alpha1
  kind: Restore
  metadata:
    creationTimestamp: "2026-12-31T03:42:13Z"
    generation: 1
    labels:
      app.kubernetes.io/instance: admitted
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
    name: admitted-db-0353e480-preparedata
    namespace: default
    ownerReferences:
    - apiVersion: apps.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: Component
      name: admitted-db
      uid: 316217fb-902d-4cca-bb4b-ed8ca9bc4220
    resourceVersion: "603"
    uid: f045812e-13b1-44ed-960d-38cec3ce762c
  spec:
    backup:
      name: nightly
      namespace: default
    prepareDataConfig:
      schedulingSpec:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: admitted
                  apps.kubeblocks.io/component-name: db
              topologyKey: kubernetes.io/hostname
      volumeClaimRestorePolicy: Parallel
      volumeClaimsTemplate:
        replicas: 1
        templates:
        - metadata:
            labels:
              app.kubernetes.io/component: db
              app.kubernetes.io/instance: admitted
              app.kubernetes.io/managed-by: kubeblocks
              apps.kubeblocks.io/component-name: db
              apps.kubeblocks.io/vct-name: data
            name: data-admitted-db
  status:
    actions:
      prepareData:
      - objectKey: Job/restore-preparedata-f045812e-nightly-0
        status: Completed
    phase: Completed
- apiVersion: dataprotection.kubeblocks.io/v1alpha1
  kind: Restore
  metadata:
    creationTimestamp: "2026-12-31T03:42:12Z"
    generation: 1
    labels:
      app.kubernetes.io/instance: new
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
    name: new-db-202d5007-postready
    namespace: default
    ownerReferences:
    - apiVersion: apps.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: Component
      name: new-db
      uid: d1c6d52e-9e2f-449f-82e6-538fdbd32f69
    resourceVersion: "567"
    uid: f562fed4-9268-4b59-9029-58b30452eb3e
  spec:
    backup:
      name: nightly
      namespace: default
  status:
    phase: Completed
- apiVersion: dataprotection.kubeblocks.io/v1alpha1
  kind: Restore
  metadata:
    creationTimestamp: "2026-12-31T03:42:05Z"
    generation: 1
    labels:
      app.kubernetes.io/instance: new
      app.kubernetes.io/managed-by: kubeblocks
      apps.kubeblocks.io/component-name: db
    name: new-db-202d5007-preparedata
    namespace: default
    ownerReferences:
    - apiVersion: apps.kubeblocks.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: Component
      name: new-db
      uid: d1c6d52e-9e2f-449f-82e6-538fdbd32f69
    resourceVersion: "540"
    uid: 46c95323-f20f-4aab-b198-4203f438c8fc
  spec:
    backup:
      name: nightly
      namespace: default
    prepareDataConfig:
      schedulingSpec:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: new
                  apps.kubeblocks.io/component-name: db
              topologyKey: kubernetes.io/hostname
      volumeClaimRestorePolicy: Parallel
      volumeClaimsTemplate:
        replicas: 1
        templates:
        - metadata:
            labels:
              app.kubernetes.io/component: db
              app.kubernetes.io/instance: new
              app.kubernetes.io/managed-by: kubeblocks
              apps.kubeblocks.io/component-name: db
              apps.kubeblocks.io/vct-name: data
            name: data-new-db
  status:
    actions:
      prepareData:
      - objectKey: Job/restore-preparedata-46c95323-nightly-0
        status: Completed
    phase: Completed
- apiVersion: apps.kubeblocks.io/v1
  kind: ComponentDefinition
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:41:39Z"
    generation: 1
    name: db
    resourceVersion: "260"
    uid: 5082ade9-9dd3-4546-ae5b-f87adbca1599
  spec:
    podManagementPolicy: Parallel
    runtime:
      containers:
      - image: db
        name: db
        ports:
        - containerPort: 3306
          name: db
    volumes:
    - {}
  status:
    phase: Available
- apiVersion: apps.kubeblocks.io/v1
  kind: ComponentDefinition
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:41:39Z"
    generation: 1
    name: ordered
    resourceVersion: "261"
    uid: 6a76d398-1449-4be1-9175-9980c1bcc08b
  spec:
    podManagementPolicy: OrderedReady
    runtime:
      containers:
      - image: db
        name: db
        ports:
        - containerPort: 3306
          name: db
    volumes:
    - {}
  status:
    phase: Available
- apiVersion: apps.kubeblocks.io/v1
  kind: ComponentDefinition
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:42:19Z"
    generation: 1
    name: replicated
    resourceVersion: "624"
    uid: 30c6c549-4b6d-4e0a-926e-d12935e3c045
  spec:
    lifecycleActions: {}
    podManagementPolicy: Parallel
    runtime:
      containers:
      - image: db
        name: db
        ports:
        - containerPort: 3306
          name: db
    volumes:
    - {}
  status:
    phase: Available
- apiVersion: apps.kubeblocks.io/v1
  kind: ComponentDefinition
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:42:20Z"
    generation: 1
    name: switching
    resourceVersion: "628"
    uid: 13f3214c-59fd-48f6-b37c-860f311d5b01
  spec:
    lifecycleActions:
      switchover: {}
    podManagementPolicy: Parallel
    runtime:
      containers:
      - image: db
        name: db
        ports:
        - containerPort: 3306
          name: db
    volumes:
    - {}
  status:
    phase: Available
- apiVersion: apps.kubeblocks.io/v1
  kind: ClusterDefinition
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-31T03:42:20Z"
    generation: 1
    name: monitored
    resourceVersion: "629"
    uid: d23207c8-4e5f-4ef1-8574-e05937953687
  spec:
    topologies:
    - components:
      - compDef: replicated
        name: db
      - compDef: db
        name: monitor
      name: monitored
      orders:
        provision:
        - monitor
        - db
- apiVersion: dataprotection.kubeblocks.io/v1alpha1
  kind: ActionSet
  metadata:
    creationTimestamp: "2026-12-31T03:41:39Z"
    generation: 1
    name: anywhere
    resourceVersion: "257"
    uid: f4cd5f15-ce0e-4f93-83c6-b317a228c8b0
  spec:
    restore:
      prepareData: {}
- apiVersion: dataprotection.kubeblocks.io/v1alpha1
  kind: ActionSet
  metadata:
    creationTimestamp: "2026-12-31T03:41:39Z"
    generation: 1
    name: beside
    resourceVersion: "256"
    uid: 074c4ca8-fbd9-470c-845f-83de88e80433
  spec:
    restore:
      prepareData: {}
- apiVersion: dataprotection.kubeblocks.io/v1alpha1
  kind: ActionSet
  metadata:
    creationTimestamp: "2026-12-31T03:42:20Z"
    generation: 1
    name: logical
    resourceVersion: "627"
    uid: 7de09dfc-e213-400e-98e0-ee827fea0bbe
  spec:
    restore:
      postReady:
      - job: {}
kind: List
