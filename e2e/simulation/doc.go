// Package simulation drives the real engine against a seeded model of a cluster and of KubeBlocks, and checks the
// safety rules at each step. It is all tests; docs/simulation.md describes them.
//
// The model shares the fact types with berth and nothing else: its scheduler and its checks never call fsm/placement.
package simulation
