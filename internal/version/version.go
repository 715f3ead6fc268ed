// Package version names this build.
package version

// Weir is Weir's own version. A release build sets it with -ldflags -X.
var Weir = "0.1.0-dev"

// Redis is the Redis version whose behaviour Weir follows, reported to
// clients that gate features on it.
const Redis = "8.8.0"
