//go:build linux

package main

import "slices"

// row is one line of a table.
type row struct {
	name, title string
	run         workload
	must, aim   float64 // ratios, where the row has them
	weirOnly    bool
	growth      growth
	// setUp, if set, gives the server more arguments or its other members before it starts.
	setUp func(opt options, first *server, row string)
}

var (
	batchConsumers = consumers{count: 100, backlogRate: 1_000_000}
	unpipelined    = row{name: "xadd-50", title: "XADD, 50 connections, no pipeline", run: produce(50, 1, payloadBytes), must: 1.5, aim: 2}
)

var throughputRows = slices.Concat(speedRows, confirmRows, familyRows, interfaceRows, shapeRows)

var speedRows = []row{
	{name: "xadd-pipelined", title: "XADD, 16 connections, pipeline 64", run: produce(16, 64, payloadBytes), must: 3, aim: 4.5},
	unpipelined,
	{name: "xadd-single", title: "XADD, 1 connection, no pipeline", run: produce(1, 1, payloadBytes), must: 1.2, aim: 1.45},
	{name: "xadd-streams", title: "XADD over 100,000 streams, 16 × 64", run: produceAcross(100_000), must: 2.5, aim: 4},
	{name: "xadd-4k", title: "XADD of 4 KiB, 8 × 16", run: produce(8, 16, 4096), must: 2, aim: 3.5},
	{name: "group-100", title: "8 consumers, XREADGROUP COUNT 100, one XACK a batch", run: batchConsumers.run, must: 4, aim: 6},
	{name: "group-each", title: "8 consumers, COUNT 10, one pipelined XACK an entry", run: consumers{count: 10, ackEach: true, backlogRate: 400_000}.run, must: 2, aim: 4},
	{name: "replay", title: "4 readers replay 1M entries, XREAD COUNT 1000", run: replay, must: 2.5, aim: 4},
	{name: "followers", title: "100 blocked XREAD followers, 1 producer (deliveries)", run: follow, must: 2.5, aim: 4},
	{name: "publish-one", title: "PUBLISH to 1 subscriber, pipeline 256", run: publishTo(1, 256), must: 2, aim: 3},
	{name: "publish-100", title: "PUBLISH to 100 subscribers, pipeline 64 (deliveries)", run: publishTo(100, 64), must: 2, aim: 3},
	{name: "publish-patterns", title: "PUBLISH against 10,000 patterns, one matching", run: publishToPatterns("tenant.%d.*"), growth: constant, must: 100, aim: 300},
	{name: "lpush", title: "LPUSH, 16 × 64", run: listPush, must: 2},
	{name: "brpop", title: "BRPOP, 16 × 64", run: listPop, must: 2},
	{name: "zadd", title: "ZADD, 16 × 64", run: sortedAdd, must: 2},
	{name: "zpopmin", title: "ZPOPMIN, 16 × 64", run: sortedPop, must: 2},
	{name: "bullmq", title: "BullMQ jobs added, run and completed, 32 at a time", run: bullMQ, must: 1},
}

// policyRows are compared with batchConsumers on Weir, not with a peer.
var policyRows = []row{
	{name: "policy-retry", title: "ACKWAIT, BACKOFF and MAXDELIVERIES", must: 0.8,
		run: withPolicy(0, "ACKWAIT", "30000", "BACKOFF", "100", "10000", "MAXDELIVERIES", "5")},
	{name: "policy-orderby", title: "ACKWAIT and ORDERBY over 10,000 keys", must: 0.5,
		run: withPolicy(10_000, "ACKWAIT", "30000", "ORDERBY", "type")},
}

func withPolicy(keys int, policy ...string) workload {
	w := batchConsumers
	w.keys, w.policy = keys, policy
	return w.run
}

var latencyRows = []row{
	{name: "latency-alone", title: "XADD to a blocked reader", run: latencyAlone},
	{name: "latency-checkpoint", title: "The same, during a checkpoint of 2M entries", run: latencyInStreamCheckpoint},
	{name: "latency-list-checkpoint", title: "The same, during a checkpoint of a long list", run: latencyInListCheckpoint},
	{name: "latency-cold", title: "The same, beside a cold replay", run: latencyBesideReplay},
	{name: "schedule", title: "Due time to a blocked reader, 100,000 scheduled entries a second", run: scheduleLateness, weirOnly: true},
	{name: "expiry", title: "Expiry time to a subscriber, 100,000 keys a second", run: expiryLateness},
}

var restRows = []row{
	{name: "one-stream", title: "One stream", run: restOneStream},
	{name: "large-stream", title: "One large stream", run: restLargeStream, weirOnly: true},
	{name: "whole-range", title: "One stream, then XRANGE - + over all of it", run: restWholeRange, weirOnly: true},
	{name: "many-streams", title: "Many streams of 10 entries", run: restManyStreams},
	{name: "json", title: "JSON events", run: restJSON},
}
