VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist
IMAGES ?= souk souk-terminal
IMAGE_PLATFORMS ?= linux/amd64 linux/arm64
TERMINAL_BASE ?= bash:5.2
OUT = bin
BUILD_FLAGS =
LINK_FLAGS =
PROCS ?= 3
RELEASE_FLAGS ?= -trimpath -buildvcs=false
export CGO_ENABLED := 0
STAMP = -X github.com/souk-project/souk/internal/kit/version.version=$(VERSION)

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help web build release-build dist images run test test-e2e test-cluster test-unit test-race bench generate verify lint

help: ## Show this list.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-13s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

web:
	@hack/web.sh build

build: web ## Build every binary into bin/.
	go build $(BUILD_FLAGS) -ldflags '$(LINK_FLAGS) $(STAMP)' -o '$(OUT)/' ./cmd/...
	@ln -sf souk '$(OUT)/kubectl-souk' && ln -sf souk '$(OUT)/kubectl_complete-souk'

release-build: BUILD_FLAGS = $(RELEASE_FLAGS)
release-build: LINK_FLAGS = -s -w
release-build: build

dist: ## Build archives for PLATFORMS, the charts, and their checksums into dist/.
	hack/dist.sh '$(VERSION)' '$(DIST)' $(PLATFORMS)

images: web ## Build IMAGES for IMAGE_PLATFORMS, and push them to REGISTRY, or else save them in dist/.
	go run ./hack/images --registry='$(REGISTRY)' --output='$(DIST)' --version='$(VERSION)' --terminal-base='$(TERMINAL_BASE)' \
		$(addprefix --images=,$(IMAGES)) $(addprefix --platforms=,$(IMAGE_PLATFORMS)) $(addprefix --build-flags=,$(RELEASE_FLAGS))

run: build ## Run kcp, Souk and the samples until Ctrl-C. ARGS go to "souk up".
	@exec bin/souk up $(ARGS)

test: web test-unit test-e2e ## Run all tests. SOUK_KCP chooses the kcp binary, and SOUK_BROWSER the browser.

test-e2e: web ## Run the specs against kcp. MODULE=plugins runs those of one module.
	@rm -f bin/test/failures
	GOGC=$${GOGC:-400} go run github.com/onsi/ginkgo/v2/ginkgo --procs=$(PROCS) --timeout=90m --label-filter='$(MODULE)' $(GINKGOFLAGS) ./test/e2e \
		|| { cat bin/test/failures 2>/dev/null; exit 1; }

test-cluster: web ## Install Souk on the cluster of KUBECONFIG, use it, and remove it. CONTRIBUTING.md says what that needs.
	go run github.com/onsi/ginkgo/v2/ginkgo --tags=cluster --timeout=90m -v $(GINKGOFLAGS) ./test/cluster

test-unit: ## Run the tests that need no kcp.
	@hack/web.sh test
	go test $(TESTFLAGS) $$(go list ./... | grep -v '/test/\(e2e\|boundary\)')
	@# Go's cache of results does not see the "go list" that these run.
	go test -count=1 $(TESTFLAGS) ./test/boundary

test-race: ## Run the concurrent packages' tests under the race detector, which needs a C compiler.
	CGO_ENABLED=1 go test -race $(TESTFLAGS) ./controllers/... ./virtualworkspaces/... $(addprefix ./internal/,core/catalog kit/fleet kit/guard kit/settings portal/session terminal/agent ui/navigation)

bench: build ## Measure Souk beside its baselines. ARGS go to the benchmark; try ARGS=--help.
	go run ./test/bench $(ARGS)

generate: ## Regenerate code and schemas from apis/, and the references in docs/.
	hack/generate.sh

verify: ## Check that generated files and go.mod are up to date.
	hack/verify.sh

lint: ## Run golangci-lint, and Prettier, ESLint and tsc on the front end.
	hack/web.sh lint
	go run -modfile=tools/lint.mod github.com/golangci/golangci-lint/v2/cmd/golangci-lint run
