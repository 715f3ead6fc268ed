openapi: 3.0.3
info:
  title: Weir HTTP API
  version: "1"
  description: >-
    Append to and follow streams and channels. http.md explains cursors, gaps,
    access and the WebSocket messages.
  license: {name: Apache-2.0}
servers:
  - url: http://127.0.0.1:8379
security:
  - {}
  - password: []
  - token: []
  - tokenInQuery: []

paths:
  /v1/streams/{key}:
    parameters:
      - $ref: "#/components/parameters/key"
    post:
      operationId: append
      summary: Append an entry, or several at once
      parameters:
        - name: Idempotency-Key
          in: header
          description: For 24 hours, a repeat with this key returns the first reply and writes nothing.
          schema: {type: string, minLength: 1, maxLength: 255}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - $ref: "#/components/schemas/NewFields"
                - type: array
                  minItems: 1
                  maxItems: 1000
                  items: {$ref: "#/components/schemas/NewFields"}
      responses:
        "201":
          description: The server has confirmed the entries.
          headers:
            Idempotent-Replayed:
              description: Present if this is the reply to an earlier request.
              schema: {type: boolean}
          content:
            application/json:
              schema:
                oneOf:
                  - type: object
                    required: [id]
                    properties:
                      id: {$ref: "#/components/schemas/ID"}
                  - type: object
                    required: [ids]
                    properties:
                      ids: {type: array, items: {$ref: "#/components/schemas/ID"}}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: poll
      summary: Read entries after a cursor, waiting for the first
      parameters:
        - $ref: "#/components/parameters/after"
        - name: wait
          in: query
          description: How long to wait for an entry, with a unit; at most 60s.
          schema: {type: string, default: 0s, example: 30s}
        - name: count
          in: query
          description: The most entries to return. Fewer does not mean that there are no more.
          schema: {type: integer, minimum: 1, maximum: 1000, default: 100}
      responses:
        "200":
          description: Entries, perhaps none, and the cursor for the next request.
          content:
            application/json:
              schema:
                type: object
                required: [entries, cursor]
                additionalProperties: false
                properties:
                  gap: {$ref: "#/components/schemas/Gap"}
                  entries: {type: array, items: {$ref: "#/components/schemas/Entry"}}
                  cursor: {$ref: "#/components/schemas/Cursor"}
        default: {$ref: "#/components/responses/Error"}

  /v1/streams/{key}/events:
    get:
      operationId: followStream
      summary: Follow a stream as server-sent events
      parameters:
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/after"
        - name: Last-Event-ID
          in: header
          description: Takes precedence over after.
          schema: {$ref: "#/components/schemas/Cursor"}
      responses:
        "200":
          description: >-
            A ready event, then an unnamed event for each entry, whose id is the
            entry's and whose data is its Fields. A gap event holds a Gap, and a
            last closed event an Error.
          content:
            text/event-stream:
              schema: {type: string}
        default: {$ref: "#/components/responses/Error"}

  /v1/channels/{name}:
    post:
      operationId: publish
      summary: Publish the body, unchanged, to a channel
      parameters:
        - $ref: "#/components/parameters/name"
      requestBody:
        content:
          "*/*":
            schema: {type: string, format: binary}
      responses:
        "200":
          description: Published. A gateway counts as one receiver, however many follow through it.
          content:
            application/json:
              schema:
                type: object
                required: [receivers]
                properties:
                  receivers: {type: integer}
        default: {$ref: "#/components/responses/Error"}

  /v1/channels/{name}/events:
    get:
      operationId: followChannel
      summary: Follow a channel or a pattern as server-sent events
      parameters:
        - $ref: "#/components/parameters/name"
        - name: pattern
          in: query
          description: Take the name as a glob pattern.
          schema: {type: boolean, default: false}
      responses:
        "200":
          description: >-
            A ready event, then an unnamed event for each message, whose data has
            channel and message, both Text. A gap event holds a Gap, and a last
            closed event an Error.
          content:
            text/event-stream:
              schema: {type: string}
        default: {$ref: "#/components/responses/Error"}

  /v1/ws:
    get:
      operationId: socket
      summary: Open a WebSocket for many streams and channels
      responses:
        "101": {description: The connection is now a WebSocket.}
        default: {$ref: "#/components/responses/Error"}

  /healthz:
    get:
      operationId: health
      summary: Is the process serving?
      security: []
      responses:
        "200": {$ref: "#/components/responses/OK"}

  /readyz:
    get:
      operationId: readiness
      summary: Does the server behind the gateway answer?
      security: []
      responses:
        "200": {$ref: "#/components/responses/OK"}
        "503": {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    password: {type: http, scheme: basic}
    token: {type: http, scheme: bearer, bearerFormat: JWT}
    tokenInQuery: {type: apiKey, in: query, name: access_token}

  parameters:
    key:
      name: key
      in: path
      required: true
      description: The stream's key, percent-encoded.
      schema: {type: string}
    name:
      name: name
      in: path
      required: true
      description: The channel's name, percent-encoded.
      schema: {type: string}
    after:
      name: after
      in: query
      description: Where to start. Without it, the caller starts from now and is given that position at once.
      schema: {$ref: "#/components/schemas/Cursor"}

  responses:
    OK:
      description: Yes.
      content:
        application/json:
          schema:
            type: object
            required: [status]
            properties:
              status: {type: string, enum: [ok]}
    Error:
      description: The request failed.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}

  schemas:
    ID: {type: string, pattern: '^\d+-\d+$', example: 1700000000000-0}
    Cursor:
      description: The last ID seen; or a Unix time in milliseconds, where 0 is the oldest entry kept.
      type: string
      pattern: '^\d+(-\d+)?$'
    Text:
      description: A string, or bytes that are not UTF-8.
      oneOf:
        - type: string
        - type: object
          required: [$base64]
          additionalProperties: false
          properties:
            $base64: {type: string, format: byte}
    Fields:
      description: An object; or a list of pairs if a name repeats or is not UTF-8.
      oneOf:
        - type: object
          additionalProperties: {$ref: "#/components/schemas/Text"}
        - type: object
          required: [$pairs]
          additionalProperties: false
          properties:
            $pairs:
              type: array
              items: {type: array, minItems: 2, maxItems: 2, items: {$ref: "#/components/schemas/Text"}}
    NewFields:
      description: As Fields; any other value is stored as its JSON text.
      type: object
      minProperties: 1
      maxProperties: 1000
      additionalProperties: true
    Entry:
      type: object
      required: [id, fields]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        fields: {$ref: "#/components/schemas/Fields"}
    Gap:
      description: Something may have been missed before what follows.
      type: object
      required: [reason]
      properties:
        reason: {type: string, enum: [trimmed, recreated, slow, disconnected]}
        missed: {type: integer, description: How many messages a slow channel follower lost.}
    Error:
      type: object
      required: [error]
      properties:
        error:
          type: object
          required: [code, message]
          properties:
            message: {type: string}
            code:
              type: string
              enum:
                - bad_request
                - unauthorized
                - token_expired
                - forbidden
                - forbidden_origin
                - forbidden_host
                - not_found
                - method_not_allowed
                - wrong_type
                - too_large
                - idempotency_key_reused
                - too_many_subscriptions
                - outcome_unknown
                - unavailable
                - shutting_down
                - full
