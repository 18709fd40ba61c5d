package copies

import (
	"embed"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/berth/berth/fsm/model"
)

// Each program reads its credentials from the container's environment, so that none reaches berth.
//
//go:embed programs/*.sh
var programFiles embed.FS

var programs = func() map[string]string {
	texts := map[string]string{}
	files, _ := fs.Glob(programFiles, "programs/*.sh") // they are compiled in
	for _, file := range files {
		text, _ := programFiles.ReadFile(file)
		texts[strings.TrimSuffix(path.Base(file), ".sh")] = string(text)
	}
	return texts
}()

// Programs returns the text of each program by its name.
func Programs() map[string]string { return maps.Clone(programs) }

// CommandOf returns the command line of an Exec.
func CommandOf(e model.Exec) []string {
	return append([]string{"sh", "-c", programs[e.Program], "berth"}, e.Args...)
}

const unreadable = "its answer is not one that berth can read"

// AnswerOf parses the output of a question.
func AnswerOf(question model.Exec, output string) model.Answer {
	answer := model.Answer{Fault: unreadable}
	for _, engine := range table {
		if engine.question == question.Program && engine.read != nil {
			answer = engine.read(strings.ReplaceAll(output, "\r", ""))
		}
	}
	answer.Pod = question.Pod
	return answer
}

// faults turns what programs and clients print into berth's own words. Their output may quote a secret, so none is kept.
var faults = []struct {
	pattern *regexp.Regexp
	words   string
}{
	{regexp.MustCompile(`NOAUTH|WRONGPASS|AUTH failed|[Aa]uthentication failed|no password supplied|Access denied|requires authentication`),
		"it refused the password in its container's environment"},
	{regexp.MustCompile(`Connection refused|Could not connect|Can't connect|ECONNREFUSED`), "its server is not accepting connections"},
	{regexp.MustCompile(`: not found`), "its container lacks a program that berth needs"},
	{regexp.MustCompile(`(?m)^fault:busy$`), "an earlier handover is still running there"},
	{regexp.MustCompile(`(?m)^fault:not-primary$`), "it is no longer the primary"},
	{regexp.MustCompile(`(?m)^fault:no-successor$`), "the successor is not connected to it"},
	{regexp.MustCompile(`(?m)^fault:successor-lags$`), "the successor did not catch up while writes were paused"},
	{regexp.MustCompile(`(?m)^fault:no-pause$`), "it cannot pause writes, which takes Redis 6.2"},
	{regexp.MustCompile(`(?m)^fault:no-failover$`), "the engine did not promote the successor"},
	{regexp.MustCompile(`(?m)^fault:no-patroni-file$`), "Patroni's configuration file could not be found or changed"},
	{regexp.MustCompile(`(?m)^fault:refused$`), "the engine did not take the change"},
}

// FaultOf says why a program that gave this output has failed.
func FaultOf(output string) string {
	for _, fault := range faults {
		if fault.pattern.MatchString(output) {
			return fault.words
		}
	}
	return unreadable
}

// fieldsOf reads the lines of the form "name:value".
func fieldsOf(output string) map[string]string {
	fields := map[string]string{}
	for line := range strings.Lines(output) {
		if name, value, found := strings.Cut(strings.TrimSuffix(line, "\n"), ":"); found {
			fields[name] = value
		}
	}
	return fields
}

// sizeIn returns the bytes in a server's data folder, which may not be there yet.
func sizeIn(fields map[string]string) uint64 {
	kibibytes, _ := strconv.ParseUint(fields["kibibytes"], 10, 53)
	return kibibytes << 10
}

// isIdentifier keeps all but a server's own identifiers out of an answer, and so out of the event log.
var isIdentifier = regexp.MustCompile(`^[0-9a-f]{1,64}$`).MatchString

var isPodName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,62}$`).MatchString
