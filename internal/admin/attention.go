package admin

import (
	"cmp"
	"fmt"
	"slices"
)

// Kind names a type of finding, for scripts.
type Kind string

// The kinds of finding.
const (
	DiskFull           Kind = "disk-full"
	MemberDown         Kind = "member-down"
	TrimmedUnread      Kind = "trimmed-unread"
	DeadConsumer       Kind = "dead-consumer"
	LagGrowing         Kind = "lag-growing"
	PendingGrowing     Kind = "pending-growing"
	DeadLettersWait    Kind = "dead-letters"
	SubscribersDropped Kind = "subscribers-dropped"
	TrimmingHeld       Kind = "trimming-held"
	NoRetention        Kind = "no-retention"
)

var byUrgency = []Kind{
	DiskFull, MemberDown, TrimmedUnread, DeadConsumer, LagGrowing, PendingGrowing,
	DeadLettersWait, SubscribersDropped, TrimmingHeld, NoRetention,
}

// Finding is one item of the "needs attention" list.
type Finding struct {
	Kind     Kind   `json:"kind"`
	Stream   string `json:"stream,omitempty"`
	Group    string `json:"group,omitempty"`
	Consumer string `json:"consumer,omitempty"`
	// Problem and Remedy are plain sentences. They quote users' names.
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
}

// TrendSurveys is how many surveys Diagnose needs to see that something keeps
// growing.
const TrendSurveys = 3

// minBacklog keeps the ordinary ebb and flow of a busy group off the list.
const minBacklog = 100

// Diagnose lists what needs attention, most urgent first. It takes the latest
// surveys, oldest first: growth is a rise from each one to the next.
func Diagnose(surveys ...*Survey) []Finding {
	if len(surveys) == 0 {
		return nil
	}
	now := surveys[len(surveys)-1]
	findings := slices.Clone(now.facts)
	if w := now.Stats.Weir; w != nil && w.DiskFull {
		findings = append(findings, diskFull())
	}
	if w := now.Stats.Weir; w != nil && w.Cluster != nil {
		for _, m := range w.Cluster.Members {
			if !m.Connected {
				findings = append(findings, memberDown(m))
			}
		}
	}
	if now.Stats.DroppedSubscribers > 0 {
		findings = append(findings, subscribersDropped(now.Stats.DroppedSubscribers))
	}
	reported := map[string]bool{}
	for _, g := range now.Groups {
		if g.DeadLetters > 0 && !reported[g.DeadLetterKey] {
			reported[g.DeadLetterKey] = true
			findings = append(findings, deadLettersWait(g))
		}
		if from, ok := grows(surveys, g, func(g Group) int64 { return g.Lag }); ok {
			findings = append(findings, lagGrowing(g, from))
		}
		if from, ok := grows(surveys, g, func(g Group) int64 { return g.Pending }); ok {
			findings = append(findings, pendingGrowing(g, from))
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Compare(slices.Index(byUrgency, a.Kind), slices.Index(byUrgency, b.Kind))
	})
	return findings
}

// grows reports whether a figure of g rose in every survey, and from what.
func grows(surveys []*Survey, g Group, figure func(Group) int64) (from int64, ok bool) {
	from = figure(g)
	if len(surveys) < TrendSurveys || from < minBacklog {
		return 0, false
	}
	for _, earlier := range slices.Backward(surveys[:len(surveys)-1]) {
		i, found := slices.BinarySearchFunc(earlier.Groups, g, func(a, b Group) int {
			return cmp.Or(cmp.Compare(a.Stream, b.Stream), cmp.Compare(a.Name, b.Name))
		})
		if !found {
			return 0, false
		}
		before := figure(earlier.Groups[i])
		if before == Unknown || before >= from {
			return 0, false
		}
		from = before
	}
	return from, true
}

func about(g Group, kind Kind, problem, remedy string) Finding {
	problem = fmt.Sprintf("Group %q of %q %s.", g.Name, g.Stream, problem)
	return Finding{Kind: kind, Stream: g.Stream, Group: g.Name, Problem: problem, Remedy: remedy}
}

func lagGrowing(g Group, from int64) Finding {
	remedy := "Add consumers, or have each read and acknowledge in larger batches."
	switch {
	case g.Weir != nil && g.Weir.Paused:
		remedy = "The group is paused. Resume it: weir group set " + ShellWords(g.Stream, g.Name) + " --paused=false"
	case g.Consumers == 0:
		remedy = "The group has no consumers. Start one, or destroy the group if nothing needs it."
	}
	return about(g, LagGrowing, fmt.Sprintf("keeps falling behind: its lag grew from %d to %d", from, g.Lag), remedy)
}

func pendingGrowing(g Group, from int64) Finding {
	return about(g, PendingGrowing,
		fmt.Sprintf("reads more than it acknowledges: its pending list grew from %d to %d", from, g.Pending),
		"Check that consumers send XACK after each entry. See who holds them: weir pending "+ShellWords(g.Stream, g.Name))
}

func deadConsumer(g Group, c Consumer) Finding {
	remedy := "Claim them for a live consumer, with XAUTOCLAIM or in the dashboard."
	switch {
	case g.Weir != nil && g.Weir.Policy.AckWait > 0:
		remedy = "They are due for redelivery, but nobody is reading. Start a consumer."
	case g.Weir != nil:
		remedy = "Have the server redeliver such entries: weir group set " + ShellWords(g.Stream, g.Name) + " --ack-wait 30s"
	}
	f := about(g, DeadConsumer, fmt.Sprintf("has %s held by consumer %q, which has been silent for %v",
		Plural(c.Pending, "entry", "entries"), c.Name, c.Idle), remedy)
	f.Consumer = c.Name
	return f
}

func trimmedUnread(g Group, lost int64) Finding {
	remedy := "Raise the stream's MAXLEN, or trim by MINID below the slowest group."
	if g.Weir != nil {
		remedy = "Trim with ~ or with retention, which keep what a group still needs. Exact trims and XDEL do not."
	}
	return about(g, TrimmedUnread, "lost "+Plural(lost, "entry", "entries")+", trimmed before it had finished with them", remedy)
}

func deadLettersWait(g Group) Finding {
	return Finding{
		Kind: DeadLettersWait, Stream: g.Stream,
		Problem: fmt.Sprintf("%s in %q.", Plural(g.DeadLetters, "dead letter waits", "dead letters wait"), g.DeadLetterKey),
		Remedy:  "Fix the cause, then redrive or delete them. See why they failed: weir dead list " + ShellWords(g.Stream),
	}
}

func trimmingHeld(s Stream) Finding {
	return about(Group{Stream: s.Key, Name: s.Weir.HeldBy}, TrimmingHeld,
		"holds back trimming: it still needs the oldest entries",
		"Let its consumers catch up, or destroy the group if nothing needs it: XGROUP DESTROY "+ShellWords(s.Key, s.Weir.HeldBy))
}

func noRetention(s Stream) Finding {
	remedy := "Add MAXLEN ~ or MINID ~ to its XADD calls, or run XTRIM regularly."
	if s.Weir != nil {
		remedy = "Give it retention, for example a week: weir stream set " + ShellWords(s.Key) + " --max-age 7d"
	}
	return Finding{
		Kind: NoRetention, Stream: s.Key, Remedy: remedy,
		Problem: fmt.Sprintf("Stream %q has %s and has never been trimmed.", s.Key, Plural(s.Length, "entry", "entries")),
	}
}

func subscribersDropped(n int64) Finding {
	return Finding{
		Kind:    SubscribersDropped,
		Problem: Plural(n, "slow subscriber was", "slow subscribers were") + " disconnected, and missed messages.",
		Remedy:  "Read faster, raise client-output-buffer-limit, or use a stream, which waits for its readers. CONFIG RESETSTAT clears this count.",
	}
}

func diskFull() Finding {
	return Finding{
		Kind:    DiskFull,
		Problem: "The disk is full, so writes that add data are refused.",
		Remedy:  "Trim or delete streams, free disk space or raise max-disk. Writes resume by themselves.",
	}
}

func memberDown(m Member) Finding {
	return Finding{
		Kind:    MemberDown,
		Problem: fmt.Sprintf("Node %d of the cluster, at %s, cannot be reached by the leader.", m.Node, m.PeerAddress),
		Remedy:  fmt.Sprintf("Start it, or mend its network. If it is gone for good: weir cluster remove %d", m.Node),
	}
}
