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
        decisions-are-pure:
          files: ["**/clusterapi/internal/planner/*.go", "**/clusterapi/internal/recovery/*.go", "!$test"]
          list-mode: strict
          allow: [cmp, encoding/json, errors, fmt, hash/fnv, slices, strings, time, unicode, github.com/scaletx/scaletx/clusterapi/txn, github.com/scaletx/scaletx/clusterapi/internal/planner, github.com/scaletx/scaletx/clusterapi/internal/util/cause, github.com/scaletx/scaletx/clusterapi/internal/util/safetext]
        only-one-package-links-karpenter:
          files: ["**/clusterapi/**/*.go", "!**/clusterapi/internal/karpenter/**"]
          deny:
            - pkg: sigs.k8s.io/karpenter
              desc: the scaletx binary must not link Karpenter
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
