// Package golden keeps a data directory and a backup in each format that Weir
// has ever written, and tests that they still open whole.
package golden
