export PATH := $(PATH):$(CURDIR)/.tools/bin
# The linter's cache holds paths. Shared with a checkout that has gone, it reports findings without their nolint comments.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache

CONTROL_PLANE := etcd kube-apiserver kube-scheduler kube-controller-manager
# What e2e/servers runs.
SERVERS := redis-server postgres mysqld mongod
# Recipes go through the shell, since make itself looks programs up on the PATH that it started with.
SHELL := /usr/bin/env bash

.PHONY: build demo test test-concurrent test-rest test-unit test-package test-alerts e2e-data record-release lint docs differential simulation fuzz bench image dist clean tools

build: ## Build bin/berth
	CGO_ENABLED=0 go build -o bin/berth ./cmd/berth

demo: tools ## Show the three faults stuck on a local control plane, then repaired, then prevented
	go run ./e2e/demo

# The race detector watches the berth that the scenarios run, and these packages. The rest of the product starts no goroutine,
# and the code that drives the scenarios is not worth slowing several times.
CONCURRENT := ./e2e/watching ./cmd/... ./actions/... ./watchers/... ./internal/... ./store/... ./fsm/replay
# Packages start in this order, so the long ones come first.
LONG := ./e2e ./e2e/bench ./e2e/install ./e2e/simulation ./e2e/release ./e2e/foresight
# Tests run programs whose sources Go's cache of results cannot see, hence -count=1. make lint runs go vet.
GO_TEST := GORACE=atexit_sleep_ms=0 BERTH_BIN='$(CURDIR)/.tools/race/berth' go test -count=1 -vet=off -timeout 60m

# The scenarios mostly wait, so the others run beside them. berth is linked once here, and not by each package that runs it.
test: tools ## Run the unit and end-to-end tests, with the race detector on berth
	go build -race -ldflags=-w -o .tools/race/berth ./cmd/berth
	@$(MAKE) --no-print-directory --keep-going --jobs 2 test-concurrent test-rest

test-concurrent:
	$(GO_TEST) -p 1 -race $(CONCURRENT)

test-rest:
	$(GO_TEST) -p 3 $(LONG) $$(go list ./... | grep -vxF "$$(go list $(CONCURRENT))")

# Packages start in this order, so those whose tests wait come first.
test-unit: ## Run the unit tests, which need only Go
	GOGC=400 go test -p 4 ./cmd/... ./actions/... ./watchers/... ./fsm/... ./store/... ./internal/...

test-package: tools ## Build the image and an archive of berth itself, and run what they hold
	go test -count=1 -timeout 30m ./deploy/package -berth

test-alerts: ## Have Prometheus evaluate the alerts; it needs promtool, which conda-forge lacks
	promtool test rules deploy/helm/testdata/alerts.yaml

# It kills nodes of the cluster in KUBECONFIG. DATAFLAGS='-skip TestNode' leaves those trials out.
e2e-data: ## Count rows in real databases while berth moves and repairs them; see docs/testing.md
	go test -tags data -v -count=1 -timeout 4h -parallel 4 ./e2e/data $(DATAFLAGS)

record-release: tools ## Record what this checkout promises as the release NAME
	go test -count=1 ./e2e/release -run 'Holds?$$|StoredEventLogs' -record '$(or $(NAME),$(error give NAME=the release))'

lint: ## Type-check, vet and lint all code
	.ci/tools golangci-lint
	go build ./...
	go vet -tags engines,data ./...
	golangci-lint run ./...

docs: ## Redraw fsm/machines.md from the machines' tables, run the manual's examples, and copy berth's scripts into the chart
	go test ./deploy/helm ./fsm ./cmd/berth -run 'TestTheChartsScriptsAreCurrent|TestDiagramsAreCurrent|TestTheManualShowsWhatBerthPrints' -update

differential: tools ## Compare placement with the real scheduler on 20,000 pairs of pod and node
	BERTH_DIFFERENTIAL_PAIRS=20000 go test -v -count=1 -timeout 60m ./e2e/differential

simulation: ## Run 1,000,000 seeds of the simulation
	GOGC=1000 BERTH_SIMULATION_SEEDS=1000000 go test -v -count=1 -timeout 6h ./e2e/simulation

# By default Go spends up to a minute shrinking each new input, which for a large one is the whole run.
FUZZTIME ?= 30s
fuzz: ## Fuzz each reader for FUZZTIME
	set -e; for package in $$(git grep -l '^func Fuzz' -- '*_test.go' | xargs -n 1 dirname | sort -u | sed 's|^|./|'); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x $$package; \
		done; \
	done

image: ## Build dist/berth-image.tar, with no base image and no container engine
	go run ./deploy/package image

dist: ## Build archives and checksums in dist/
	go run ./deploy/package dist

clean: ## Remove what was built or installed
	rm -rf bin dist .tools

tools:
	@.ci/tools $(CONTROL_PLANE) $(SERVERS) kubectl helm golangci-lint

bench: tools ## Measure berth against the targets in docs/performance.md; BENCHFLAGS='-only heap -scale 0.1' is quicker
	go run ./e2e/bench $(BENCHFLAGS)
