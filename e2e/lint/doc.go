// Package lint has only tests, which show that the rules of .golangci.yml reach the folders that they are meant for.
package lint
