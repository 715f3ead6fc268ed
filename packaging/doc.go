// Package packaging holds the files that scripts/release ships, and the tests
// that install Weir outside the checkout. It has no code of its own.
package packaging
