// Package libraries runs job queues and other libraries that are built on Redis
// against Weir, unchanged and with their default options. It has only
// integration tests. Each program in testdata takes the server's URL from
// BROKER_URL, checks its own results, and exits with 0 if they are right.
package libraries
