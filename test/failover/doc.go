// Package failover tests clusters: in a seeded simulation, and as real processes.
package failover
