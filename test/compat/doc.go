// Package compat holds the tests that compare Weir with Redis: transcripts
// recorded from Redis, and random commands sent to both. README.md describes
// the transcript format.
package compat
