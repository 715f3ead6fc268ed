// Package access tests who can reach a server, and as whom: listeners, TLS,
// ACL files and config files. Its tests are all there is in it.
package access
