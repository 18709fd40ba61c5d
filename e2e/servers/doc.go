// Package servers runs the programs that berth runs in database pods, and their parsers, against real servers on
// loopback. It has only tests. A pod is a folder and an environment.
package servers
