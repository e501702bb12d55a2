# Only Go and make are needed. Every other tool is pinned under hack/ and built on first use.

# One setting for every build, so that they share Go's build cache.
export CGO_ENABLED = 0
# Debugging information slows the compiler down, and stack traces do not need it. A -gcflags of your own comes later, and wins.
NO_DWARF = -gcflags=all=-dwarf=false
export GOFLAGS := $(NO_DWARF) $(filter-out $(NO_DWARF),$(shell go env GOFLAGS))
# The compiler and the linter are faster when they collect less garbage. The targets that use the rig
# leave it out, so that scaletx is tested and measured as it is shipped. The rig sets it for its own builds.
build dist image lint generate test-unit test-sim test-alerts: export GOGC = 400

AUTOSCALER ?= karpenter
# Extra flags for go test, such as TESTFLAGS='-run TestLostReply -v'.
TESTFLAGS ?=

# make lint runs vet. Here it would analyse every dependency again, and once more for the race detector.
GO_TEST = go test -vet=off

# On Linux the race detector needs a C compiler.
ifneq ($(shell command -v $(shell go env CC)),)
RACE_TEST = CGO_ENABLED=1 $(GO_TEST) -race
else
RACE_TEST = echo "No C compiler was found, so the race detector is off."; $(GO_TEST)
endif

tool = $$(go -C hack/tools/$(1) tool -n $(2))

.PHONY: download build dist image demo test test-unit test-sim test-alerts test-e2e test-race soak soak-sim soak-planted soak-fuzz soak-rig soak-race soak-replace soak-chaos soak-upgrade soak-all-or-nothing soak-departures soak-sets soak-operations soak-karpenter soak-providers soak-in-tree bench lint generate

build:
	go build -o bin/ ./clusterapi/cmd/...
	ln -sf scaletx bin/kubectl-scaletx

# docs/contributing/releasing.md describes dist, image and release, and their variables.
.PHONY: release check-version check-image lint-workflows
VERSION ?= $(shell sed -n 's/^appVersion: //p' clusterapi/deploy/chart/Chart.yaml)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
# Each platform compiles Kubernetes anew, and so does -trimpath. For a quick trial, set BUILDFLAGS= and your own platform.
BUILDFLAGS ?= -trimpath
GO_RELEASE = go build -ldflags='-s -w -X github.com/scaletx/scaletx/clusterapi/internal/util/version.release=$(VERSION)' $(BUILDFLAGS)
REPOSITORY ?= https://github.com/scaletx/scaletx

# krew refuses an archive that has a link in it, so the plugin gets an archive of its own.
# "go tool helm" would ignore NO_DWARF, and so compile Kubernetes once more.
dist:
	rm -rf dist
	go -C hack build -o ../bin/release ./release
	go -C hack/tools/helm build -o $(CURDIR)/bin/ tool
	for platform in $(PLATFORMS); do name=scaletx_$(VERSION)_$${platform%/*}_$${platform#*/}; \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} $(GO_RELEASE) -o dist/$$name/ ./clusterapi/cmd/... && \
		bin/release sbom -name=$$name -version=$(VERSION) dist/$$name/* > dist/$$name.cdx.json && \
		ln -s scaletx dist/$$name/kubectl-scaletx && ln -s scaletx dist/$$name/kubectl_complete-scaletx && cp LICENSE dist/$$name/ && \
		tar -C dist/$$name -czf dist/kubectl-$$name.tar.gz scaletx LICENSE && \
		tar -C dist -czf dist/$$name.tar.gz $$name && rm -r dist/$$name || exit; done
	bin/release krew -version=$(VERSION) -repository=$(REPOSITORY) dist/kubectl-*.tar.gz > dist/scaletx.yaml
	bin/helm package clusterapi/deploy/chart --version=$(VERSION:v%=%) --app-version=$(VERSION) --destination=dist
	cd dist && $$(command -v sha256sum || echo shasum -a 256) *gz *.json *.yaml > checksums.txt

# BUILDER may also be podman or buildah. For both architectures at once, add a --platform list to IMAGEFLAGS.
BUILDER ?= docker
REGISTRY ?= localhost
IMAGES ?= cluster-autoscaler scaletx-karpenter scaletx
ARCHS ?= $(patsubst linux/%,%,$(filter linux/%,$(PLATFORMS)))
# RELEASE lists releases of the stock cluster-autoscaler, and each gets an image that is tagged with both versions.
# The chart asks for the tag VERSION alone. Only the default release gets that too, so that no tag has two meanings.
DEFAULT_RELEASE := $(shell sed -n 's/^ARG RELEASE=//p' clusterapi/deploy/images/cluster-autoscaler.Dockerfile)
RELEASE ?= $(DEFAULT_RELEASE)
autoscaler-tags = $(VERSION)-ca-$(1) $(if $(filter $(DEFAULT_RELEASE),$(1)),$(VERSION))

# build-image takes the name of an image, its tags, and more flags for the builder. The empty line ends the command.
define build-image
$(BUILDER) build -f clusterapi/deploy/images/$(1).Dockerfile $(foreach tag,$(2),-t $(REGISTRY)/$(1):$(tag)) $(3) \
	--label org.opencontainers.image.version=$(VERSION) --label org.opencontainers.image.source=$(REPOSITORY) $(IMAGEFLAGS) bin

endef

# The programs of an earlier build are removed, or an architecture that ARCHS lacks would get them under the new tag.
image: check-image
	rm -rf bin/linux-*
	for arch in $(ARCHS); do GOOS=linux GOARCH=$$arch $(GO_RELEASE) -o bin/linux-$$arch/ ./clusterapi/cmd/... || exit; done
	$(foreach image,$(filter-out cluster-autoscaler,$(IMAGES)),$(call build-image,$(image),$(VERSION)))
	$(foreach image,$(filter cluster-autoscaler,$(IMAGES)),$(foreach stock,$(RELEASE),$(call build-image,$(image),$(call autoscaler-tags,$(stock)),--build-arg RELEASE=$(stock))))

# The checks come first, since the compiling takes many minutes.
release: check-version $(if $(IMAGES),check-image)
	$(MAKE) dist
	$(if $(IMAGES),$(MAKE) image)

# Helm and krew need a semantic version, and an image's tag cannot have the "+" that such a version may have.
NUMBER = (0|[1-9][0-9]*)
PRERELEASE = ($(NUMBER)|[0-9]*[A-Za-z-][0-9A-Za-z-]*)
check-version:
	$(if $(filter file,$(origin VERSION)),$(error name the release, as in "make release VERSION=v1.2.3"))
	@echo '$(VERSION)' | grep -Eqx 'v$(NUMBER)(\.$(NUMBER)){2}(-$(PRERELEASE)(\.$(PRERELEASE))*)?' || \
		{ echo 'VERSION is "$(VERSION)", but must be like v1.2.3 or v1.2.3-rc.1' >&2; exit 1; }

check-image:
	$(if $(ARCHS),,$(error the images are for Linux, and PLATFORMS has no linux/ARCH))
	$(if $(RELEASE),,$(error RELEASE is empty; name a release of cluster-autoscaler, such as $(DEFAULT_RELEASE)))
	$(foreach image,$(IMAGES),$(if $(wildcard clusterapi/deploy/images/$(image).Dockerfile),,$(error IMAGES has $(image), for which clusterapi/deploy/images has no Dockerfile)))
	@command -v $(firstword $(BUILDER)) >/dev/null || \
		{ echo '$(firstword $(BUILDER)) was not found; set BUILDER to docker, podman or buildah' >&2; exit 1; }

demo:
	@go -C hack build -o ../bin/demo ./demo
	@bin/demo -autoscaler=$(AUTOSCALER) $(if $(filter-out 0,$(KEEP)),-keep)

# This fetches the modules that the tests need, so that CI can do it while the linter is being built.
download:
	go list -deps -test ./... >/dev/null
	go -C hack list -deps -test ./... >/dev/null
	go -C hack/platforms list -deps ./... >/dev/null
	go -C hack/tools/promtool list $(PROMTOOL_TAGS) -deps tool >/dev/null
	go -C hack/cluster list -deps tool >/dev/null
	go -C hack/tools/helm list -deps tool >/dev/null

test: test-unit test-sim test-alerts test-e2e test-race

test-unit:
	$(RACE_TEST) -skip=^TestSimulation $(TESTFLAGS) ./...
	go -C hack test -vet=off ./release $(TESTFLAGS)

# The simulator runs one goroutine at a time, so the race detector would only slow it down.
SIMULATED = ./clusterapi/internal/autoscaler ./clusterapi/internal/karpenter
test-sim:
	$(GO_TEST) -run=^TestSimulation $(SIMULATED) $(TESTFLAGS)

# Without service discovery, promtool builds in a fraction of the time. "go tool" would ignore the tag.
PROMTOOL_TAGS = -tags=remove_all_sd
test-alerts:
	go -C hack/tools/promtool run $(PROMTOOL_TAGS) github.com/prometheus/prometheus/cmd/promtool test rules $(CURDIR)/clusterapi/deploy/alerts_test.yaml

# The cases mostly wait, so more run at once than there are cores. -v shows progress and skips.
E2E = -count=1 -v -parallel=10 -timeout=40m
test-e2e:
	cd hack/e2e && $(GO_TEST) $(E2E) $(TESTFLAGS)

# The race detector sees only an engine that runs in the test's own process, yet it slows the rig down for every case.
# These cases call such an engine from several goroutines, and take it through each kind of transaction. soak-race runs all.
RACED = TestConcurrent|TestBurstOfClaims|TestCoreCallsInTheCoreOrder|TestCommandsBesideTheProvider|TestSlowGroupDelaysNoOther|TestOutageOfTheWorkloadCluster|TestEachClassOfFailure|TestSafeguardsOnAMachine
test-race:
	cd hack/e2e && $(RACE_TEST) $(E2E) -run='^($(RACED))' $(TESTFLAGS)

soak: soak-planted soak-fuzz soak-race soak-rig soak-replace soak-chaos soak-upgrade soak-all-or-nothing soak-departures soak-sets soak-operations soak-karpenter soak-providers soak-in-tree soak-sim

# A run under Karpenter costs twice as much, so it gets a tenth of them.
RUNS ?= 1000000
SET_RUNS ?= 20000
soak-sim:
	$(GO_TEST) -v -count=1 -timeout=3h -run='^TestSimulationOfSets$$' ./clusterapi/internal/autoscaler -sim.set-runs=$(SET_RUNS)
	$(GO_TEST) -v -count=1 -timeout=3h -run='^TestSimulation$$' ./clusterapi/internal/karpenter -sim.runs=$$(($(RUNS) / 10))
	$(GO_TEST) -v -count=1 -timeout=3h -run='^TestSimulation$$' ./clusterapi/internal/autoscaler -sim.runs=$$(($(RUNS) - $(RUNS) / 10))

soak-planted:
	SCALETX_SOAK=1 $(GO_TEST) -v -count=1 -timeout=30m ./clusterapi/internal/simulator

FUZZTIME ?= 30s
soak-fuzz:
	for package in $$(go list ./...); do for name in $$($(GO_TEST) -list=^Fuzz $$package | grep ^Fuzz); do \
		$(GO_TEST) -run='^$$' -fuzz="^$$name$$" -fuzztime=$(FUZZTIME) $$package || exit; done; done

soak-rig:
	cd hack/e2e && export SCALETX_SOAK=1 && $(RACE_TEST) $(E2E) -run='TestCrashMatrix|TestRancher|TestOutageOf|TestKarpenterBurst|ManyDeletes|TestManyNodeClaims|TestVanishedInstance' -skip='$(WHOLE_MATRIX)|$(DEPARTURES_MATRIX)|$(SETS_MATRIX)' $(TESTFLAGS)

WHOLE_MATRIX = TestCrashMatrix/all-or-nothing
soak-all-or-nothing:
	cd hack/e2e && SCALETX_SOAK=1 $(GO_TEST) $(E2E) -run='^TestAllOrNothing|^TestRequest|$(WHOLE_MATRIX)' $(TESTFLAGS)

DEPARTURES_MATRIX = TestCrashMatrix/(return|notice)
soak-departures:
	cd hack/e2e && SCALETX_SOAK=1 $(GO_TEST) $(E2E) -run='$(call tests-in,failback_*)|$(call tests-in,interruption_*)|$(DEPARTURES_MATRIX)' $(TESTFLAGS)

# tests-in is a pattern for the tests in the files of hack/e2e that match its argument.
tests-in = ^($(shell sed -n 's/^func \(Test[A-Za-z0-9]*\).t .*/\1/p' hack/e2e/$(1) | paste -sd'|'))$$

SETS_MATRIX = TestCrashMatrix/set-
soak-sets:
	cd hack/e2e && SCALETX_SOAK=1 $(GO_TEST) $(E2E) -run='$(call tests-in,sets_*)|$(SETS_MATRIX)' -skip='^TestReal' $(TESTFLAGS)

soak-operations:
	cd hack/e2e && SCALETX_SOAK=1 $(GO_TEST) $(E2E) -run='$(call tests-in,operations_*)' $(TESTFLAGS)

soak-karpenter:
	cd hack/e2e && SCALETX_SOAK=1 $(GO_TEST) $(E2E) -run='^TestKarpenter' -skip='InChaos|Burst|ReplacedManifest' $(TESTFLAGS)

soak-race:
	cd hack/e2e && $(RACE_TEST) $(E2E) $(TESTFLAGS)

# One way at a time: on a busy machine the MachineSet mostly chooses before the manifest is replaced.
soak-replace:
	cd hack/e2e && SCALETX_SOAK=1 $(GO_TEST) $(E2E) -parallel=1 -run='ReplacedManifest' $(TESTFLAGS)

# Five seeds run at a time. Many more, or longer ones, need TESTFLAGS=-timeout=DURATION.
SEEDS ?= 1,2,3,4,5
CHAOSTIME ?= 5m
soak-chaos:
	cd hack/e2e && SCALETX_SOAK=1 $(GO_TEST) $(E2E) -parallel=5 -run=InChaos -chaos.seeds=$(SEEDS) -chaos.length=$(CHAOSTIME) $(TESTFLAGS)

# This builds the last release from git's history, so it needs a full clone.
soak-upgrade:
	cd hack/e2e && SCALETX_SOAK=1 $(GO_TEST) $(E2E) -run='^TestUpgrade' $(TESTFLAGS)

# Real providers against fake clouds. Most need a binary of yours, as docs/contributing/rig.md says, and are skipped without it.
soak-providers:
	cd hack/e2e && SCALETX_SOAK=1 $(GO_TEST) $(E2E) -run='^TestReal' $(TESTFLAGS)

# This needs SCALETX_STOCK_AUTOSCALER. Each of the parallel cases has a control plane of its own.
SITUATIONS ?= 200
soak-in-tree:
	cd hack/e2e && SCALETX_SOAK=1 $(GO_TEST) $(E2E) -parallel=8 -timeout=3h -run=TestNoSituationIsWorseThanInTree -situations.count=$(SITUATIONS) $(TESTFLAGS)

bench:
	cd hack/e2e && $(GO_TEST) -run='^$$' -bench=. -benchtime=1x -timeout=4h $(TESTFLAGS)

# The linter's cache holds absolute paths, so two checkouts must not share one.
lint: export GOLANGCI_LINT_CACHE = $(shell go env GOCACHE)-lint/$(firstword $(shell pwd | cksum))
lint: lint-workflows
	lint=$(call tool,lint,golangci-lint) && $$lint run && cd hack && $$lint run && cd platforms && $$lint run
	go mod tidy -diff
	go -C hack mod tidy -diff
	go -C hack/platforms mod tidy -diff

# actionlint would use shellcheck and pyflakes where it finds them, and then give other results on other machines.
lint-workflows:
	$(call tool,actionlint,actionlint) -shellcheck= -pyflakes= .github/workflows/*.yaml

generate:
	$(GO_TEST) ./clusterapi/internal/cli ./clusterapi/internal/karpenter ./clusterapi/internal/platform/supported -run=^TestManual -manual.rewrite
	export PATH="$$(dirname $(call tool,proto,protoc-gen-go)):$$(dirname $(call tool,proto,protoc-gen-go-grpc)):$$PATH" && \
	buf=$(call tool,proto,buf) && cd clusterapi/internal/autoscaler/externalgrpc && $$buf generate --template $(CURDIR)/hack/tools/proto/buf.gen.yaml
