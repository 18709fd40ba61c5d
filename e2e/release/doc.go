// Package release holds today's berth to what earlier releases promised. It has only tests.
//
// Every release has a folder in testdata/releases. Its text files state one promise a line, such as "berth run
// --max-attempts takes a value, by default 5". The tests describe today's berth in the same words, and print each line that no
// longer holds. Additions pass. Its other files are event logs, dumps, annotations and the chart as that release wrote them.
//
// Before `make record-release`, give the release's new JSON fields and exit codes a command line in output_test.go, and its
// new chart values a file in testdata/values.
//
// testdata/scenarios holds the event logs that release eb02ce6 wrote in the scenarios. They must replay to the same writes.
package release
