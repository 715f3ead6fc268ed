version: "2"

run:
  build-tags: [integration]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - funlen
    - misspell
    - nolintlint
    - reassign
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [funlen, bodyclose]}
  settings:
    funlen: {lines: 70, statements: -1}
    nolintlint: {require-explanation: true, require-specific: true}
    # Imports point down:
    #   cmd > weir > server, command, script > engine > storage > keyspace
    #       > stream, pubsub > resp, config, vfs, codec
    # Each rule covers one layer and those below it.
    depguard:
      rules:
        internal:
          files: ["**/internal/**", "!**/internal/testenv/**", "!$test"]
          deny:
            - {pkg: github.com/weir/weir$, desc: imports point down}
        engine:
          files: ["**/internal/engine/**", "**/internal/storage/**", "**/internal/keyspace/**", "**/internal/stream/**", "**/internal/pubsub/**", "**/internal/resp/**", "**/internal/config/**", "**/internal/vfs/**", "**/internal/codec/**", "!$test"]
          deny:
            - {pkg: github.com/weir/weir/internal/server, desc: imports point down}
            - {pkg: github.com/weir/weir/internal/command, desc: imports point down}
            - {pkg: github.com/weir/weir/internal/script, desc: imports point down}
        storage:
          files: ["**/internal/storage/**", "**/internal/keyspace/**", "**/internal/stream/**", "**/internal/pubsub/**", "**/internal/resp/**", "**/internal/config/**", "**/internal/vfs/**", "**/internal/codec/**", "!$test"]
          deny:
            - {pkg: github.com/weir/weir/internal/engine, desc: imports point down}
        keyspace:
          files: ["**/internal/keyspace/**", "**/internal/stream/**", "**/internal/pubsub/**", "**/internal/resp/**", "**/internal/config/**", "**/internal/vfs/**", "**/internal/codec/**", "!$test"]
          deny:
            - {pkg: github.com/weir/weir/internal/storage, desc: imports point down}
        structures:
          files: ["**/internal/stream/**", "**/internal/pubsub/**", "**/internal/resp/**", "**/internal/config/**", "**/internal/vfs/**", "**/internal/codec/**", "!$test"]
          deny:
            - {pkg: github.com/weir/weir/internal/keyspace, desc: imports point down}
        leaves:
          files: ["**/internal/resp/**", "**/internal/config/**", "**/internal/vfs/**", "**/internal/codec/**", "!$test"]
          deny:
            - {pkg: github.com/weir/weir/internal/stream, desc: imports point down}
            - {pkg: github.com/weir/weir/internal/pubsub, desc: imports point down}
        clients:
          files: ["${base-path}/worker/**", "**/internal/gateway/**", "**/internal/dashboard/**", "**/internal/admin/**", "**/internal/migrate/**", "**/internal/dial/**", "**/internal/httpaccess/**", "!$test"]
          deny:
            - {pkg: github.com/weir/weir$, desc: a client uses the protocol only}
            - {pkg: github.com/weir/weir/internal/server, desc: a client uses the protocol only}
            - {pkg: github.com/weir/weir/internal/command, desc: a client uses the protocol only}
            - {pkg: github.com/weir/weir/internal/script, desc: a client uses the protocol only}
            - {pkg: github.com/weir/weir/internal/engine, desc: a client uses the protocol only}
            - {pkg: github.com/weir/weir/internal/storage, desc: a client uses the protocol only}
            - {pkg: github.com/weir/weir/internal/keyspace, desc: a client uses the protocol only}
            - {pkg: github.com/weir/weir/internal/stream, desc: a client uses the protocol only}
            - {pkg: github.com/weir/weir/internal/pubsub, desc: a client uses the protocol only}
