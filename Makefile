# Only Go and make are needed. Every other tool is pinned under hack/ and built on first use.

# One setting for every build, so that they share Go's build cache.
export CGO_ENABLED = 0

AUTOSCALER ?= karpenter
# Extra flags for go test, such as TESTFLAGS='-run TestLostReply -v'.
TESTFLAGS ?=

# On Linux the race detector needs a C compiler.
ifneq ($(shell command -v $(shell go env CC)),)
GO_TEST = CGO_ENABLED=1 go test -race
else
GO_TEST = echo "No C compiler was found, so the race detector is off."; go test
endif

tool = $$(go -C hack/tools/$(1) tool -n $(2))

.PHONY: image build demo test test-unit test-e2e bench lint generate

build:
	go build -o bin/ ./clusterapi/cmd/...

# BUILDER may also be podman or buildah. For both architectures at once, add a --platform list to IMAGEFLAGS.
BUILDER ?= docker
RELEASE ?= v1.36.1
IMAGE ?= scaletx/cluster-autoscaler:$(RELEASE)
ARCHS ?= amd64 arm64
image:
	for arch in $(ARCHS); do GOOS=linux GOARCH=$$arch go build -ldflags='-s -w' -o bin/linux-$$arch/ ./clusterapi/cmd/scaletx || exit; done
	$(BUILDER) build -f clusterapi/deploy/images/cluster-autoscaler.Dockerfile --build-arg RELEASE=$(RELEASE) -t $(IMAGE) $(IMAGEFLAGS) bin

demo:
	@go -C hack build -o ../bin/demo ./demo
	@bin/demo -autoscaler=$(AUTOSCALER) $(if $(filter-out 0,$(KEEP)),-keep)

test: test-unit test-e2e

test-unit:
	$(GO_TEST) $(TESTFLAGS) ./...

# The cases mostly wait, so more run at once than there are cores. -v shows progress and skips.
test-e2e:
	cd hack/e2e && $(GO_TEST) -count=1 -v -parallel=10 -timeout=40m $(TESTFLAGS)

bench:
	cd hack/e2e && go test -run='^$$' -bench=. -benchtime=1x -count=3 -timeout=40m $(TESTFLAGS)

# The linter's cache holds absolute paths, so two checkouts must not share one.
lint: export GOLANGCI_LINT_CACHE = $(shell go env GOCACHE)-lint/$(firstword $(shell pwd | cksum))
lint:
	lint=$(call tool,lint,golangci-lint) && $$lint run && cd hack && $$lint run && cd platforms && $$lint run
	go mod tidy -diff
	go -C hack mod tidy -diff
	go -C hack/platforms mod tidy -diff

generate:
	export PATH="$$(dirname $(call tool,proto,protoc-gen-go)):$$(dirname $(call tool,proto,protoc-gen-go-grpc)):$$PATH" && \
	buf=$(call tool,proto,buf) && cd clusterapi/autoscaler/externalgrpc && $$buf generate --template $(CURDIR)/hack/tools/proto/buf.gen.yaml
