// Package choosing holds the Python and Node programs of docs/choosing.md, and
// the test that runs them.
package choosing
