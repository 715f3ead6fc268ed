package compat

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/resptest"
)

// unorderedReplies holds the commands whose arrays have no fixed order.
var unorderedReplies = map[string]resptest.Kind{
	"KEYS": resptest.Unordered, "HKEYS": resptest.Unordered, "HVALS": resptest.Unordered,
	"SMEMBERS": resptest.Unordered, "SINTER": resptest.Unordered, "SUNION": resptest.Unordered, "SDIFF": resptest.Unordered,
	"PUBSUB CHANNELS": resptest.Unordered, "PUBSUB SHARDCHANNELS": resptest.Unordered,
	"HGETALL": resptest.Pairs, "CONFIG GET": resptest.Pairs,
}

// varyingFields are the fields of XINFO that depend on the clock or on memory layout.
var varyingFields = []string{"idle", "inactive", "seen-time", "active-time", "radix-tree-keys", "radix-tree-nodes"}

// generalize turns one server's reply to a command into the pattern that every
// correct reply matches. It changes the reply's items in place.
func generalize(args []string, reply resptest.Value) resptest.Value {
	if len(args) == 0 || reply.Kind == resptest.Error {
		return reply
	}
	name := strings.ToUpper(args[0])
	if (name == "PUBSUB" || name == "CONFIG") && len(args) > 1 {
		name += " " + strings.ToUpper(args[1])
	}
	if kind, ok := unorderedReplies[name]; ok && reply.Kind == resptest.Array && len(reply.Items) > 1 {
		reply.Kind = kind
	}
	switch name {
	case "HELLO":
		if reply.Kind == resptest.Array {
			reply.Kind = resptest.Pairs
		}
		reply.Items = []resptest.Value{{Text: "proto"}, reply.Field("proto"), {Kind: resptest.Rest}}
	case "XINFO":
		maskInfoTimes(reply)
	case "XPENDING", "XREADGROUP":
		maskIdleTimes(reply)
	}
	return reply
}

// maskTime keeps -1, which stands for "never".
func maskTime(v *resptest.Value) {
	if v.Kind == resptest.Int && v.Text != "-1" {
		*v = resptest.Value{Kind: resptest.AnyInt}
	}
}

// maskIdleTimes finds the rows that hold an ID, one item, an idle time and a delivery count.
func maskIdleTimes(v resptest.Value) {
	if len(v.Items) == 4 && v.Items[3].Kind == resptest.Int {
		maskTime(&v.Items[2])
	}
	for _, item := range v.Items {
		maskIdleTimes(item)
	}
}

func maskInfoTimes(v resptest.Value) {
	for i := range v.Items {
		maskInfoTimes(v.Items[i])
		if i%2 == 0 {
			continue
		}
		switch name := v.Items[i-1].Text; {
		case slices.Contains(varyingFields, name):
			maskTime(&v.Items[i])
		case name == "pending":
			for _, row := range v.Items[i].Items {
				if deliveredAt := &row.Items[len(row.Items)-2]; deliveredAt.Text != "0" {
					maskTime(deliveredAt)
				}
			}
		}
	}
}
