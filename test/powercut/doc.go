// Package powercut tests that a confirmed write outlasts a power cut at any
// step, and that damage is never served.
package powercut
