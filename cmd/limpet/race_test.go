//go:build race

package main

// Under the race detector, the binary that the tests drive is checked too.
var buildFlags = []string{"-race"}
