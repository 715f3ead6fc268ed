// Package gateway serves streams and channels over HTTP: appends, server-sent
// events, long polling and WebSocket. It is a client of the Redis protocol and
// keeps nothing that a restart could lose; a follower's cursor is an entry ID.
//
// Each login has a hub. The hub reads each followed stream once, encodes what
// arrives into immutable chunks, and keeps the latest in a window:
//
//	server ── pump ──> tail's window ──> follower ──> SSE, long poll, WebSocket
//	   └──────── own reads, when behind ────┘
//
// Invariants:
//   - A follower moves only by its cursor. The window is a cache of the stream,
//     so there is no hand-over from replay to live delivery to get wrong.
//   - Nothing is queued for a follower and no writer waits for one. A follower
//     that the window has left behind reads the stream itself or, on a channel,
//     is told how much it missed.
//   - Followers with different logins share nothing, so the server's ACLs apply.
//
// One goroutine drives each follower, and one each pump.
package gateway
