// Package data holds the trials that count rows in real databases, behind the build tag data. See docs/testing.md.
package data
