// Package clients runs Redis's own tools and client libraries against Weir,
// with their default options.
package clients
