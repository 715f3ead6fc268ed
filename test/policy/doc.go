// Package policy tests what the server does for a group with a policy, on a
// clock that the tests move.
package policy
