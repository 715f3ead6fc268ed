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
    # Imports point down the list in docs/architecture.md.
    depguard:
      rules:
        internal:
          files: ["**/internal/**", "!**/internal/testenv/**", "!$test"]
          deny:
            - {pkg: github.com/weir/weir$, desc: imports point down}
        below-broker:
          files: ["**/internal/{replica,server,command,script,engine,storage,keyspace,stream,collection,pubsub,config,resp,codec,acl,vfs}/**", "!$test"]
          deny:
            - {pkg: github.com/weir/weir/internal/broker, desc: imports point down}
        below-replica:
          files: ["**/internal/{server,command,script,engine,storage,keyspace,stream,collection,pubsub,config,resp,codec,acl,vfs}/**", "!$test"]
          deny:
            - {pkg: github.com/weir/weir/internal/replica, desc: imports point down}
        below-server:
          files: ["**/internal/{command,script,engine,storage,keyspace,stream,collection,pubsub,config,resp,codec,acl,vfs}/**", "!$test"]
          deny:
            - {pkg: github.com/weir/weir/internal/server, desc: imports point down}
        below-command:
          files: ["**/internal/{engine,storage,keyspace,stream,collection,pubsub,config,resp,codec,acl,vfs}/**", "!$test"]
          deny:
            - {pkg: github.com/weir/weir/internal/command, desc: imports point down}
            - {pkg: github.com/weir/weir/internal/script, desc: imports point down}
        below-engine:
          files: ["**/internal/{storage,keyspace,stream,collection,pubsub,config,resp,codec,acl,vfs}/**", "!$test"]
          deny:
            - {pkg: github.com/weir/weir/internal/engine, desc: imports point down}
        below-storage:
          files: ["**/internal/{keyspace,stream,collection,pubsub,config,resp,codec,acl,vfs}/**", "!$test"]
          deny:
            - {pkg: github.com/weir/weir/internal/storage, desc: imports point down}
        below-keyspace:
          files: ["**/internal/{stream,collection,pubsub,config,resp,codec,acl,vfs}/**", "!$test"]
          deny:
            - {pkg: github.com/weir/weir/internal/keyspace, desc: imports point down}
        below-stream:
          files: ["**/internal/{config,resp,codec,acl,vfs}/**", "!$test"]
          deny:
            - {pkg: github.com/weir/weir/internal/stream, desc: imports point down}
            - {pkg: github.com/weir/weir/internal/collection, desc: imports point down}
            - {pkg: github.com/weir/weir/internal/pubsub, desc: imports point down}
        below-config:
          files: ["**/internal/{resp,codec,acl,vfs}/**", "!$test"]
          deny:
            - {pkg: github.com/weir/weir/internal/config, desc: imports point down}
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
