version: "2"
run:
  timeout: 20m
  build-tags: [cluster]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - forbidigo
    - ginkgolinter
    - gocognit
    - gocritic
    - gosec
    - intrange
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    forbidigo:
      forbid:
        - {pattern: '^time\.Sleep$', msg: wait for the condition itself}
    ginkgolinter:
      forbid-focus-container: true
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments: [{allowedPackages: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega, github.com/souk-project/souk/test/framework]}]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests run binaries, read files, echo requests, and use made-up credentials and seeded randomness.
      - {path: _test\.go$|^test/framework/, linters: [gosec], text: '^G(101|204|304|404|705)'}
      # A table or a story is long without being tangled.
      - {path: _test\.go$|^test/framework/, linters: [gocognit]}
      # The framework is written as the specs are, and only they import it.
      - {path: ^test/framework/, linters: [revive], text: '^exported: .* should have comment'}
      - {path: ^test/framework/, linters: [staticcheck], text: ^ST1001}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, gci]
  settings:
    gci:
      sections: [standard, default, localmodule]
