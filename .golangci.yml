version: "2"

run:
  timeout: 30m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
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
          files: ["**/store/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, k8s.io/api, k8s.io/apimachinery, github.com/hashicorp/go-memdb]
        placement:
          files: ["**/fsm/placement/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - k8s.io/api
            - k8s.io/apimachinery
            - k8s.io/component-helpers
            - k8s.io/klog/v2
            - github.com/berth/berth/store
        fsm:
          files: ["**/fsm/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - k8s.io/api
            - k8s.io/apimachinery
            - github.com/looplab/fsm
            - k8s.io/klog/v2
            - al.essio.dev/pkg/shellescape
            - github.com/berth/berth/store
            - github.com/berth/berth/fsm/placement
        replay:
          files: ["**/fsm/replay/*.go", "!$test"]
          deny:
            - pkg: k8s.io/client-go
            - pkg: github.com/berth/berth/watchers
            - pkg: github.com/berth/berth/actions
            - pkg: github.com/berth/berth/cmd
            - pkg: github.com/berth/berth/e2e
        watchers:
          files: ["**/watchers/**/*.go", "**/watchers/*.go", "!$test"]
          deny:
            - pkg: github.com/berth/berth/fsm
            - pkg: github.com/berth/berth/actions
            - pkg: github.com/berth/berth/cmd
            - pkg: github.com/berth/berth/e2e
        actions:
          files: ["**/actions/*.go", "!$test"]
          deny:
            - pkg: github.com/berth/berth/watchers
            - pkg: github.com/berth/berth/fsm/replay
            - pkg: github.com/berth/berth/cmd
            - pkg: github.com/berth/berth/e2e
        pure:
          files: ["**/store/*.go", "**/fsm/*.go", "**/fsm/placement/*.go", "!$test"]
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
      - path-except: ^(store|fsm|fsm/placement)/[^/]+\.go$
        linters: [forbidigo]
      - path: (^|/)internal/
        text: "^exported:"
        linters: [revive]

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
