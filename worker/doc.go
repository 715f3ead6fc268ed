// Package worker publishes and consumes messages on Weir, Redis 7 or later,
// Valkey, Sentinel and Cluster, with standard commands and a few scripts.
//
// Declare a [Topic], [Open] a client, then [Topic.Publish] and [Topic.Consume].
// Every exported function may be called from any goroutine.
//
// # What Consume promises
//
//   - An entry leaves its group's pending list only when a handler returned nil,
//     or in the same atomic step that writes its dead letter.
//   - A handler starts only under a live lease. The process counts a lease from
//     before it asked, so it gives up no later than the server lets a rival in.
//   - The attempt count lives on the server, and is raised before a repeat starts.
//   - Entries with one key run one at a time, and are acknowledged in that order.
//   - A partition has one owner. Its reads, acknowledgements and dead letters carry
//     a fence that the server checks, and it takes over every pending entry, in
//     order, before it reads a new one.
//
// # Goroutines
//
// Consume runs Config.Concurrency goroutines for handlers, and a session for each
// stream it serves. A session has four: to fetch, to acknowledge, to renew leases,
// and to maintain the stream. One mutex per Consume guards all that they share.
// All have ended when Consume returns.
package worker
