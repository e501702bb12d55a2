version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - forbidigo
    - gocritic
    - gosec
    - misspell
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    depguard:
      rules:
        # The layers of docs/contributing/architecture.md, from the bottom up. Each rule denies all of scaletx, and allows back what is below it.
        utilities-import-only-utilities:
          files: ["**/clusterapi/internal/util/**", "**/clusterapi/internal/wellknown/**", "**/clusterapi/txn/**", "**/clusterapi/machineapi/**"]
          list-mode: lax
          deny: &scaletx
            - pkg: github.com/scaletx/scaletx
              desc: a package may import only the layers below it; see docs/contributing/architecture.md
          allow:
            - github.com/scaletx/scaletx/clusterapi/internal/util
        decisions-are-pure:
          files: ["**/clusterapi/internal/planner/*.go", "**/clusterapi/internal/recovery/*.go", "**/clusterapi/internal/history/*.go", "!$test"]
          list-mode: strict
          allow:
            - cmp
            - encoding/json
            - errors
            - fmt
            - hash/fnv
            - math
            - slices
            - strconv
            - strings
            - time
            - github.com/scaletx/scaletx/clusterapi/internal/history
            - github.com/scaletx/scaletx/clusterapi/internal/planner
            - github.com/scaletx/scaletx/clusterapi/internal/util/cause
            - github.com/scaletx/scaletx/clusterapi/internal/util/safetext
            - github.com/scaletx/scaletx/clusterapi/txn
        annotations-know-no-platform:
          files: ["**/clusterapi/internal/nodetemplate/**", "**/clusterapi/internal/groupconfig/**", "**/clusterapi/internal/notice/**", "**/clusterapi/internal/fit/**", "!$test"]
          list-mode: lax
          deny: *scaletx
          allow:
            - github.com/scaletx/scaletx/clusterapi/internal/groupset/v1alpha1
            - github.com/scaletx/scaletx/clusterapi/internal/nodetemplate
            - github.com/scaletx/scaletx/clusterapi/internal/planner
            - github.com/scaletx/scaletx/clusterapi/internal/util
            - github.com/scaletx/scaletx/clusterapi/internal/wellknown
            - github.com/scaletx/scaletx/clusterapi/machineapi
            - github.com/scaletx/scaletx/clusterapi/txn
        platforms-know-no-engine:
          files: ["**/clusterapi/internal/platform/**", "!$test"]
          list-mode: lax
          deny: *scaletx
          allow:
            - github.com/scaletx/scaletx/clusterapi/internal/groupset/v1alpha1
            - github.com/scaletx/scaletx/clusterapi/internal/groupconfig
            - github.com/scaletx/scaletx/clusterapi/internal/history
            - github.com/scaletx/scaletx/clusterapi/internal/nodetemplate
            - github.com/scaletx/scaletx/clusterapi/internal/planner
            - github.com/scaletx/scaletx/clusterapi/internal/platform
            - github.com/scaletx/scaletx/clusterapi/internal/util
            - github.com/scaletx/scaletx/clusterapi/internal/wellknown
            - github.com/scaletx/scaletx/clusterapi/machineapi
            - github.com/scaletx/scaletx/clusterapi/txn
        cache-and-reports-know-no-engine:
          files: ["**/clusterapi/internal/watchcache/**", "**/clusterapi/internal/report/**", "!$test"]
          list-mode: lax
          deny: *scaletx
          allow:
            - github.com/scaletx/scaletx/clusterapi/internal/groupset/v1alpha1
            - github.com/scaletx/scaletx/clusterapi/internal/nodetemplate
            - github.com/scaletx/scaletx/clusterapi/internal/notice
            - github.com/scaletx/scaletx/clusterapi/internal/planner
            - github.com/scaletx/scaletx/clusterapi/internal/platform
            - github.com/scaletx/scaletx/clusterapi/internal/util
            - github.com/scaletx/scaletx/clusterapi/internal/wellknown
            - github.com/scaletx/scaletx/clusterapi/machineapi
            - github.com/scaletx/scaletx/clusterapi/txn
        sets-know-no-engine:
          files: ["**/clusterapi/internal/groupset/**", "!$test"]
          list-mode: lax
          deny: *scaletx
          allow:
            - github.com/scaletx/scaletx/clusterapi/internal/groupconfig
            - github.com/scaletx/scaletx/clusterapi/internal/groupset
            - github.com/scaletx/scaletx/clusterapi/internal/history
            - github.com/scaletx/scaletx/clusterapi/internal/nodetemplate
            - github.com/scaletx/scaletx/clusterapi/internal/planner
            - github.com/scaletx/scaletx/clusterapi/internal/platform
            - github.com/scaletx/scaletx/clusterapi/internal/report
            - github.com/scaletx/scaletx/clusterapi/internal/util
            - github.com/scaletx/scaletx/clusterapi/internal/watchcache
            - github.com/scaletx/scaletx/clusterapi/internal/wellknown
            - github.com/scaletx/scaletx/clusterapi/machineapi
            - github.com/scaletx/scaletx/clusterapi/txn
        the-engine-knows-no-caller:
          files: ["**/clusterapi/internal/engine/**", "!$test"]
          list-mode: lax
          deny: *scaletx
          allow:
            - github.com/scaletx/scaletx/clusterapi/internal/groupset
            - github.com/scaletx/scaletx/clusterapi/internal/groupconfig
            - github.com/scaletx/scaletx/clusterapi/internal/history
            - github.com/scaletx/scaletx/clusterapi/internal/nodetemplate
            - github.com/scaletx/scaletx/clusterapi/internal/notice
            - github.com/scaletx/scaletx/clusterapi/internal/planner
            - github.com/scaletx/scaletx/clusterapi/internal/platform
            - github.com/scaletx/scaletx/clusterapi/internal/recovery
            - github.com/scaletx/scaletx/clusterapi/internal/report
            - github.com/scaletx/scaletx/clusterapi/internal/util
            - github.com/scaletx/scaletx/clusterapi/internal/watchcache
            - github.com/scaletx/scaletx/clusterapi/internal/wellknown
            - github.com/scaletx/scaletx/clusterapi/machineapi
            - github.com/scaletx/scaletx/clusterapi/txn
        features-know-no-autoscaler:
          files: ["**/clusterapi/internal/provisioningrequest/**", "**/clusterapi/internal/failback/**", "**/clusterapi/internal/interruption/**", "!$test"]
          list-mode: lax
          deny: *scaletx
          allow:
            - github.com/scaletx/scaletx/clusterapi/internal/engine
            - github.com/scaletx/scaletx/clusterapi/internal/nodetemplate
            - github.com/scaletx/scaletx/clusterapi/internal/planner
            - github.com/scaletx/scaletx/clusterapi/internal/platform
            - github.com/scaletx/scaletx/clusterapi/internal/failback
            - github.com/scaletx/scaletx/clusterapi/internal/fit
            - github.com/scaletx/scaletx/clusterapi/internal/groupconfig
            - github.com/scaletx/scaletx/clusterapi/internal/provisioningrequest
            - github.com/scaletx/scaletx/clusterapi/internal/report
            - github.com/scaletx/scaletx/clusterapi/internal/util
            - github.com/scaletx/scaletx/clusterapi/internal/wellknown
            - github.com/scaletx/scaletx/clusterapi/machineapi
            - github.com/scaletx/scaletx/clusterapi/txn
        the-public-api-is-thin:
          files: ["**/clusterapi/nodegroup/*.go", "!$test"]
          list-mode: lax
          deny: *scaletx
          allow:
            - github.com/scaletx/scaletx/clusterapi/internal/engine
            - github.com/scaletx/scaletx/clusterapi/internal/planner
            - github.com/scaletx/scaletx/clusterapi/machineapi
            - github.com/scaletx/scaletx/clusterapi/txn
        only-the-list-of-platforms-names-one:
          files: ["**/clusterapi/**/*.go", "!**/platform/supported/**", "!**/platform/platformtest/**", "!$test"]
          deny:
            - pkg: github.com/scaletx/scaletx/clusterapi/internal/platform/clusterapi
              desc: go through platform.Platform
            - pkg: github.com/scaletx/scaletx/clusterapi/internal/platform/kubermatic
              desc: go through platform.Platform
            - pkg: github.com/scaletx/scaletx/clusterapi/internal/platform/openshift
              desc: go through platform.Platform
        only-one-platform-uses-cluster-api-types:
          files: ["**/clusterapi/**/*.go", "!**/platform/clusterapi/**"]
          deny:
            - pkg: sigs.k8s.io/cluster-api
              desc: what is particular to Cluster API belongs in platform/clusterapi
        only-one-package-links-karpenter:
          files: ["**/clusterapi/**/*.go", "!**/clusterapi/internal/karpenter/**", "!**/clusterapi/cmd/scaletx-karpenter/**"]
          deny:
            - pkg: sigs.k8s.io/karpenter
              desc: the scaletx binary must not link Karpenter
            - pkg: github.com/scaletx/scaletx/clusterapi/internal/karpenter
              desc: the scaletx binary must not link Karpenter
        only-karpenter-links-the-whole-clientset:
          files: ["**/clusterapi/**/*.go", "!**/clusterapi/internal/karpenter/**", "!$test"]
          deny:
            - pkg: k8s.io/client-go/kubernetes$
              desc: it adds 10 MiB to the resident memory of scaletx; use the typed client of each API group
        the-product-links-no-test-code:
          files: ["**/clusterapi/**/*.go", "!$test"]
          deny:
            - pkg: github.com/scaletx/scaletx/clusterapi/internal/simulator
              desc: only tests may import this
            - pkg: github.com/scaletx/scaletx/clusterapi/internal/platform/platformtest
              desc: only tests may import this
            - pkg: github.com/scaletx/scaletx/clusterapi/internal/karpenter/fixture
              desc: only tests may import this
            - pkg: github.com/scaletx/scaletx/clusterapi/internal/util/manual
              desc: only tests may import this
        no-fake-clients:
          deny:
            - pkg: k8s.io/client-go/kubernetes/fake
              desc: fake clients never conflict, lag or lose a reply; use the rig
            - pkg: k8s.io/client-go/dynamic/fake
              desc: fake clients never conflict, lag or lose a reply; use the rig
            - pkg: sigs.k8s.io/controller-runtime/pkg/client/fake
              desc: fake clients never conflict, lag or lose a reply; use the rig
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|After)$
          msg: take the time from a clock or an argument
        - pattern: ^time\.Sleep$
          msg: wait on a condition
        - pattern: ^context\.TODO$
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      - path: (^hack/|_test\.go$)
        text: take the time from a clock
      # The rig and the tests run programs and read files that they made themselves.
      - path: (^hack/|_test\.go$)
        linters: [gosec]
        text: G(204|304|306|404|702|703)

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/scaletx/scaletx]
