export CGO_ENABLED := 0
export PATH := $(CURDIR)/bin/conda/bin:$(CURDIR)/bin/debian/bin:$(PATH)
# Property tests draw the same cases on every run. 0 draws new ones.
export RAPID_SEED ?= 1
SHELL := bash

IMAGE ?= longshore:dev
ARCH ?= $(shell go env GOARCH)
VERSION ?= $(shell awk '$$1 == "version:" {print $$2}' charts/longshore/Chart.yaml)
REPOSITORY ?= longshore
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
CLUSTER := bin/cluster
# Not empty where a real cluster can run.
REAL_CLUSTER := $(filter Linux/0,$(shell uname -s)/$(shell id -u))
BUILD_FOR_IMAGE = GOOS=linux GOARCH=$(ARCH) go build -ldflags='-s -w'

.PHONY: help build image generate lint tools test chaos dist bench bench-cluster demo cluster-images cluster-up cluster-shell cluster-down

help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-15s %s\n", $$1, $$2}' Makefile

build: ## Build bin/longshore.
	go build -o bin/longshore .

image: ## Write the container image to bin/image.tar, with no Docker.
	$(BUILD_FOR_IMAGE) -o bin/linux/longshore .
	go run ./hack/image -binary bin/linux/longshore -arch $(ARCH) -tag $(IMAGE) -output bin/image.tar

dist: ## Write a release to dist/. VERSION, REPOSITORY (the image's) and PLATFORMS override.
	hack/dist.sh '$(VERSION)' '$(REPOSITORY)' $(PLATFORMS)

generate: ## Regenerate deep copies, CRDs and RBAC.
	hack/generate.sh

lint: ## Check the types, and run the linters.
	go vet -tags e2e ./...
	linter=$$(hack/tools.sh go golangci-lint) && "$$linter" run --build-tags e2e

tools: ## Put the programs that the tests need under bin/.
	hack/tools.sh postgres kubernetes peers legacy $(if $(REAL_CLUSTER),node argocd)

test: tools ## Run the unit, PostgreSQL and API server tests and, as root on Linux, the real-cluster tests.
	$(if $(REAL_CLUSTER),,@echo "Leaving out the real-cluster tests, which need root on Linux.")
	go test $(if $(REAL_CLUSTER),-tags e2e) -count 1 -timeout 20m ./...

chaos: build $(if $(REAL_CLUSTER),cluster-images) ## Run the campaign of faults. CHAOS takes flags, as in CHAOS='-seed 2 -trials 100'.
	hack/tools.sh postgres
	go build -o bin/ ./hack/chaos
	$(if $(REAL_CLUSTER),hack/cluster.sh run bin/chaos-cluster) bin/chaos $(CHAOS)

bench: build ## Time Longshore beside psql. BENCH takes flags and workloads, as in BENCH='-rows 200000 online'.
	hack/tools.sh postgres kubernetes $(if $(shell command -v apt-get),pgloader)
	go run ./hack/bench $(BENCH)

bench-cluster: build cluster-images ## On a real cluster, measure start-up time and workers' memory, or the workloads in BENCH. It needs root on Linux.
	go build -o bin/ ./hack/bench
	hack/cluster.sh run bin/bench-cluster bin/with-postgres hack/bench-cluster.sh $(BENCH)

demo: build ## Load the retail sample: on a real cluster as root on Linux, else from the command line.
ifneq ($(REAL_CLUSTER),)
	@$(MAKE) --silent cluster-images
	@echo "Starting a one-node Kubernetes cluster and PostgreSQL."
	@hack/cluster.sh run bin/demo-cluster bin/with-postgres hack/demo.sh cluster
else
	@echo "A real cluster needs root on Linux. Running the same manifests on a private PostgreSQL, with no cluster."
	@hack/tools.sh postgres
	@go run ./hack/with-postgres hack/demo.sh local
endif

cluster-images: image
	hack/tools.sh postgres kubernetes node
	go build -o bin/ ./hack/with-postgres
	$(BUILD_FOR_IMAGE) -o bin/linux/pause ./hack/pause
	go run ./hack/image -binary bin/linux/pause -tag pause:local -output bin/pause.tar

cluster-up: build cluster-images ## Keep a cluster running, with the operator, PostgreSQL and the sample's tables.
	@hack/playground.sh up $(CLUSTER)

cluster-shell: ## Open a shell in it, with kubectl, psql and longshore set up.
	@hack/playground.sh shell $(CLUSTER)

cluster-down: ## Remove it.
	hack/cluster.sh stop $(CLUSTER)
