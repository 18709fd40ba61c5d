package copies

import (
	"embed"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/berth/berth/fsm/internal/wording"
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

// AnswerOf parses the output of a question.
func AnswerOf(question model.Exec, output string) model.Answer {
	answer := model.Answer{Fault: wording.AnswerUnreadable.String()}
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
	words   wording.Fixed
}{
	{regexp.MustCompile(`NOAUTH|WRONGPASS|AUTH failed|[Aa]uthentication failed|no password supplied|Access denied|requires authentication`),
		wording.PasswordRefused},
	{regexp.MustCompile(`Connection refused|Could not connect|Can't connect|ECONNREFUSED`), wording.NotAccepting},
	{regexp.MustCompile(`: not found`), wording.ProgramMissing},
	{regexp.MustCompile(`(?m)^fault:busy$`), wording.HandoverRunning},
	{regexp.MustCompile(`(?m)^fault:not-primary$`), wording.NoLongerPrimary},
	{regexp.MustCompile(`(?m)^fault:no-successor$`), wording.SuccessorDisconnected},
	{regexp.MustCompile(`(?m)^fault:successor-lags$`), wording.SuccessorLags},
	{regexp.MustCompile(`(?m)^fault:no-pause$`), wording.CannotPause},
	{regexp.MustCompile(`(?m)^fault:no-failover$`), wording.NotPromoted},
	{regexp.MustCompile(`(?m)^fault:no-patroni-file$`), wording.NoPatroniFile},
	{regexp.MustCompile(`(?m)^fault:refused$`), wording.ChangeRefused},
}

// FaultOf says why a program that gave this output has failed.
func FaultOf(output string) string {
	for _, fault := range faults {
		if fault.pattern.MatchString(output) {
			return fault.words.String()
		}
	}
	return wording.AnswerUnreadable.String()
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
