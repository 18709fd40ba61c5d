// Package release holds today's berth to what earlier releases promised. It has only tests; docs/contributing.md says
// what they compare, and how to add a release.
package release
