// Package cluster tests replication over real sockets: with embedded members, and
// under the integration tag with processes that are killed. Package failover
// covers the same logic in a simulation.
package cluster
