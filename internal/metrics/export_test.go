package metrics

// The broker imports this package, so tests that start one are external.

const MaxGroups = maxGroups

var Label = label
