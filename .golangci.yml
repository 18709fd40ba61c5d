version: "2"

run:
  timeout: 30m
  build-tags: [engines, data]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - lll
    - misspell
    - nilerr
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        everywhere:
          deny:
            - pkg: sigs.k8s.io/controller-runtime
              desc: berth uses raw client-go
            - pkg: github.com/apecloud/kubeblocks
              desc: berth links no KubeBlocks code
        store:
          files: ["${base-path}/store/**", "!$test"]
          list-mode: strict
          allow: [$gostd, k8s.io/api, k8s.io/apimachinery, github.com/hashicorp/go-memdb, github.com/tidwall/btree]
        fsm:
          files: ["${base-path}/fsm/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - k8s.io/api
            - k8s.io/apimachinery
            - github.com/berth/berth/store
            - github.com/berth/berth/fsm/internal
            - github.com/berth/berth/fsm/model
            - github.com/berth/berth/fsm/placement
        # The layers, lowest first. Any other folder of fsm/internal is a machine or the engine, which only fsm imports.
        layers:
          files: ["${base-path}/fsm/internal/**", "${base-path}/fsm/{model,placement}/**", "!${base-path}/fsm/internal/admission/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - k8s.io/api
            - k8s.io/apimachinery
            - k8s.io/component-helpers
            - k8s.io/klog/v2
            - al.essio.dev/pkg/shellescape
            - github.com/looplab/fsm
            - github.com/berth/berth/store
            - github.com/berth/berth/fsm/internal/lists$
            - github.com/berth/berth/fsm/model$
            - github.com/berth/berth/fsm/placement$
            - github.com/berth/berth/fsm/internal/wording$
            - github.com/berth/berth/fsm/internal/view$
            - github.com/berth/berth/fsm/internal/kubectl$
            - github.com/berth/berth/fsm/internal/machine$
            - github.com/berth/berth/fsm/internal/kubeblocks$
            - github.com/berth/berth/fsm/internal/copies$
            - github.com/berth/berth/fsm/internal/relocate$
            - github.com/berth/berth/fsm/internal/outage$
            - github.com/berth/berth/fsm/internal/diagnose$
            - github.com/berth/berth/fsm/internal/forecast$
            - github.com/berth/berth/fsm/internal/repair$
            - github.com/berth/berth/fsm/internal/progress$
            - github.com/berth/berth/fsm/internal/assess$
        # Admission stands on top, since it asks the machines and the controls.
        admission:
          files: ["${base-path}/fsm/internal/admission/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - k8s.io/api
            - k8s.io/apimachinery
            - github.com/berth/berth/store
            - github.com/berth/berth/fsm/internal
            - github.com/berth/berth/fsm/model
            - github.com/berth/berth/fsm/placement$
        # No layer imports one above it.
        below-model:
          files: ["${base-path}/fsm/internal/lists/**", "!$test"]
          deny: [{pkg: github.com/berth/berth/fsm/model}]
        below-placement:
          files: ["${base-path}/fsm/{internal/lists,model}/**", "!$test"]
          deny: [{pkg: github.com/berth/berth/fsm/placement}]
        below-wording:
          files: ["${base-path}/fsm/internal/lists/**", &placement "${base-path}/fsm/{model,placement}/**", "!$test"]
          deny: [{pkg: github.com/berth/berth/fsm/internal/wording}]
        below-view:
          files: ["${base-path}/fsm/internal/{lists,wording}/**", *placement, "!$test"]
          deny: [{pkg: github.com/berth/berth/fsm/internal/view}]
        below-kubectl:
          files: ["${base-path}/fsm/internal/{lists,wording,view}/**", *placement, "!$test"]
          deny: [{pkg: github.com/berth/berth/fsm/internal/kubectl}]
        below-machine:
          files: ["${base-path}/fsm/internal/{lists,wording,view,kubectl}/**", *placement, "!$test"]
          deny: [{pkg: github.com/berth/berth/fsm/internal/machine}]
        below-kubeblocks:
          files: ["${base-path}/fsm/internal/{lists,wording,view,kubectl,machine}/**", *placement, "!$test"]
          deny: [{pkg: github.com/berth/berth/fsm/internal/kubeblocks}]
        below-copies:
          files: ["${base-path}/fsm/internal/{lists,wording,view,kubectl,machine,kubeblocks}/**", *placement, "!$test"]
          deny: [{pkg: github.com/berth/berth/fsm/internal/copies}]
        below-relocate:
          files: ["${base-path}/fsm/internal/{lists,wording,view,kubectl,machine,kubeblocks,copies}/**", *placement, "!$test"]
          deny: [{pkg: github.com/berth/berth/fsm/internal/relocate}]
        below-outage:
          files: ["${base-path}/fsm/internal/{lists,wording,view,kubectl,machine,kubeblocks,copies,relocate}/**", *placement, "!$test"]
          deny: [{pkg: github.com/berth/berth/fsm/internal/outage}]
        below-diagnose:
          files: ["${base-path}/fsm/internal/{lists,wording,view,kubectl,machine,kubeblocks,copies,relocate,outage}/**", *placement, "!$test"]
          deny: [{pkg: github.com/berth/berth/fsm/internal/diagnose}]
        below-forecast:
          files: ["${base-path}/fsm/internal/{lists,wording,view,kubectl,machine,kubeblocks,copies,relocate,outage,diagnose}/**", *placement, "!$test"]
          deny: [{pkg: github.com/berth/berth/fsm/internal/forecast}]
        below-repair:
          files: ["${base-path}/fsm/internal/{lists,wording,view,kubectl,machine,kubeblocks,copies,relocate,outage,diagnose,forecast}/**", *placement, "!$test"]
          deny: [{pkg: github.com/berth/berth/fsm/internal/repair}]
        below-progress:
          files: ["${base-path}/fsm/internal/{lists,wording,view,kubectl,machine,kubeblocks,copies,relocate,outage,diagnose,forecast,repair}/**", *placement, "!$test"]
          deny: [{pkg: github.com/berth/berth/fsm/internal/progress}]
        below-assess:
          files: ["${base-path}/fsm/internal/{lists,wording,view,kubectl,machine,kubeblocks,copies,relocate,outage,diagnose,forecast,repair,progress}/**", *placement, "!$test"]
          deny: [{pkg: github.com/berth/berth/fsm/internal/assess}]
        replay:
          files: ["${base-path}/fsm/replay/**", "!$test"]
          deny:
            - pkg: k8s.io/client-go
            - pkg: github.com/berth/berth/watchers
            - pkg: github.com/berth/berth/actions
            - pkg: github.com/berth/berth/cmd
            - pkg: github.com/berth/berth/e2e
        # What the daemon, replay and the simulation share.
        internal:
          files: ["${base-path}/internal/**", "!$test"]
          list-mode: lax
          deny: [{pkg: k8s.io/client-go}, {pkg: github.com/berth/berth/}]
          allow: [github.com/berth/berth/fsm$, github.com/berth/berth/fsm/model, github.com/berth/berth/store, github.com/berth/berth/internal]
        watchers:
          files: ["${base-path}/watchers/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/berth/berth/}]
          allow:
            - github.com/berth/berth/store
            - github.com/berth/berth/watchers/internal
            - github.com/berth/berth/internal/inputs$
        # live and dump are the two sources. Both stand on convert, which stands on message.
        below-live:
          files: ["${base-path}/watchers/internal/{message,convert,dump}/**", "!$test"]
          deny: [{pkg: github.com/berth/berth/watchers/internal/live}]
        below-dump:
          files: ["${base-path}/watchers/internal/{message,convert,live}/**", "!$test"]
          deny: [{pkg: github.com/berth/berth/watchers/internal/dump}]
        below-convert:
          files: ["${base-path}/watchers/internal/message/**", "!$test"]
          deny: [{pkg: github.com/berth/berth/watchers/internal/convert}]
        actions:
          files: ["${base-path}/actions/**", "!$test"]
          deny:
            - pkg: github.com/berth/berth/watchers
            - pkg: github.com/berth/berth/fsm/replay
            - pkg: github.com/berth/berth/cmd
            - pkg: github.com/berth/berth/e2e
        pure:
          files: ["${base-path}/store/**", "${base-path}/fsm/**", "!${base-path}/fsm/replay/**", "!$test"]
          deny:
            - {pkg: os, desc: store and fsm do no I/O}
            - {pkg: net, desc: store and fsm do no I/O}
            - {pkg: log, desc: store and fsm do no I/O}
            - {pkg: math/rand, desc: the same inputs give the same decisions}
            - {pkg: k8s.io/apimachinery/pkg/apis/meta/v1/unstructured, desc: facts are typed}
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|After|Sleep|NewTimer|NewTicker)$
          msg: store and fsm take the time as an input
    lll:
      line-length: 140
      tab-width: 1
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-return
        - name: error-strings
        - name: exported
        - name: indent-error-flow
        - name: receiver-naming
        - name: redefines-builtin-id
        - name: superfluous-else
        - name: var-naming
    testifylint:
      disable: [float-compare, go-require]
  exclusions:
    presets: [std-error-handling]
    rules:
      - path-except: ^(store|fsm)/
        linters: [forbidigo]
      - path: ^fsm/replay/
        linters: [forbidigo]
      - path: (^|/)internal/
        text: "^exported:"
        linters: [revive]

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
