version: "2"

run:
  allow-parallel-runners: true
  build-tags: [benchmark, integration, realmodel]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocognit
    - gocritic
    - intrange
    - makezero
    - mirror
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Each layer is denied the whole project, then allowed itself and what lies below it.
      rules:
        nightly:
          list-mode: lax
          files: ["${config-path}/nightly/**"]
          deny: &project
            - pkg: github.com/promptopt/promptopt/
              desc: "imports run one way: cmd → nightly → project → review → store → optimizer → suite → prompts → internal, and project → configs → optimizer"
          allow:
            - github.com/promptopt/promptopt/nightly
            - github.com/promptopt/promptopt/project
            - github.com/promptopt/promptopt/configs
            - github.com/promptopt/promptopt/review
            - github.com/promptopt/promptopt/store
            - github.com/promptopt/promptopt/optimizer
            - github.com/promptopt/promptopt/suite
            - github.com/promptopt/promptopt/prompts
            - github.com/promptopt/promptopt/internal
        project:
          list-mode: lax
          files: ["${config-path}/project/**"]
          deny: *project
          allow:
            - github.com/promptopt/promptopt/project
            - github.com/promptopt/promptopt/configs
            - github.com/promptopt/promptopt/review
            - github.com/promptopt/promptopt/store
            - github.com/promptopt/promptopt/optimizer
            - github.com/promptopt/promptopt/suite
            - github.com/promptopt/promptopt/prompts
            - github.com/promptopt/promptopt/internal
        review:
          list-mode: lax
          files: ["${config-path}/review/**"]
          deny: *project
          allow:
            - github.com/promptopt/promptopt/review
            - github.com/promptopt/promptopt/store
            - github.com/promptopt/promptopt/optimizer
            - github.com/promptopt/promptopt/suite
            - github.com/promptopt/promptopt/prompts
            - github.com/promptopt/promptopt/internal
        store:
          list-mode: lax
          files: ["${config-path}/store/**"]
          deny: *project
          allow:
            - github.com/promptopt/promptopt/store
            - github.com/promptopt/promptopt/optimizer
            - github.com/promptopt/promptopt/suite
            - github.com/promptopt/promptopt/prompts
            - github.com/promptopt/promptopt/internal
        optimizer:
          list-mode: lax
          files: ["${config-path}/optimizer/**"]
          deny: *project
          allow:
            - github.com/promptopt/promptopt/optimizer
            - github.com/promptopt/promptopt/suite
            - github.com/promptopt/promptopt/prompts
            - github.com/promptopt/promptopt/internal
        suite:
          list-mode: lax
          files: ["${config-path}/suite/**"]
          deny: *project
          allow:
            - github.com/promptopt/promptopt/suite
            - github.com/promptopt/promptopt/prompts
            - github.com/promptopt/promptopt/internal
        prompts:
          list-mode: lax
          files: ["${config-path}/prompts/**"]
          deny: *project
          allow:
            - github.com/promptopt/promptopt/prompts
            - github.com/promptopt/promptopt/internal
        configs:
          list-mode: lax
          files: ["${config-path}/configs/**"]
          deny: *project
          allow:
            - github.com/promptopt/promptopt/configs
            - github.com/promptopt/promptopt/optimizer
            - github.com/promptopt/promptopt/suite
            - github.com/promptopt/promptopt/prompts
            - github.com/promptopt/promptopt/internal
        internal:
          list-mode: lax
          files: ["${config-path}/internal/**"]
          deny: *project
          allow:
            - github.com/promptopt/promptopt/internal
        commands-only-print:
          list-mode: lax
          files: ["${config-path}/cmd/promptopt/**", "!$test"]
          deny:
            - {pkg: github.com/promptopt/promptopt/suite/, desc: &in-project what a command does belongs in project}
            - {pkg: github.com/promptopt/promptopt/optimizer/check, desc: *in-project}
            - {pkg: github.com/promptopt/promptopt/optimizer/rewriter, desc: *in-project}
            - {pkg: github.com/promptopt/promptopt/internal/git, desc: *in-project}
            - {pkg: github.com/promptopt/promptopt/internal/forge, desc: *in-project}
            - {pkg: github.com/promptopt/promptopt/internal/llm, desc: *in-project}
        project-prints-nothing:
          list-mode: lax
          files: ["${config-path}/project/**", "${config-path}/nightly/**"]
          deny:
            - {pkg: github.com/promptopt/promptopt/review/terminal, desc: only cmd writes to the terminal}
        review-changes-nothing:
          list-mode: lax
          files: ["${config-path}/review/**", "!$test"]
          deny:
            - {pkg: github.com/promptopt/promptopt/internal/git, desc: branches are pushed by project/publish}
        engine-knows-no-strategy:
          list-mode: lax
          files: ["${config-path}/optimizer/*.go", "!$test"]
          deny:
            - {pkg: github.com/promptopt/promptopt/optimizer/rewriter, desc: a strategy asks the rewriter}
        search-runs-in-memory:
          list-mode: lax
          files: ["${config-path}/optimizer/**", "!$test"]
          deny:
            - pkg: net/http
              desc: the search reaches models through interfaces, so that it can run in memory
            - pkg: go.etcd.io/bbolt
              desc: the search writes to a Journal, so that it can run in memory
        gate-is-pure:
          list-mode: lax
          files: ["${config-path}/optimizer/gate/**"]
          deny:
            - pkg: github.com/promptopt/promptopt/
              desc: the gate is pure statistics and imports nothing of the project
          allow:
            - github.com/promptopt/promptopt/optimizer/gate
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
