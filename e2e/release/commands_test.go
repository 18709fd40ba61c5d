package release_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/e2e/internal/lab"
)

// program runs berth with a command line whose words hold no spaces.
type program func(commandLine string) lab.Result

// berthWith runs the built berth, and each command line once only. The files of a command line stand in it as $NAME.
func berthWith(t *testing.T, files *strings.Replacer) program {
	results := map[string]lab.Result{}
	return func(commandLine string) lab.Result {
		if _, ran := results[commandLine]; !ran {
			args := strings.Fields(commandLine)
			for i := range args {
				args[i] = files.Replace(args[i])
			}
			// A kubeconfig that is empty keeps berth from any cluster that a command line does not name.
			result, err := lab.Run(t.Context(), "testdata/empty.kubeconfig", args...)
			require.NoError(t, err)
			results[commandLine] = result
		}
		return results[commandLine]
	}
}

// printing is a berth that prints other text in place of some.
func (p program) printing(from, to string) program {
	return func(commandLine string) lab.Result {
		result := p(commandLine)
		result.Stdout = strings.ReplaceAll(result.Stdout, from, to)
		return result
	}
}

func TestCommandsAndFlagsHold(t *testing.T) {
	t.Parallel()
	berth := berthWith(t, strings.NewReplacer())
	requireKept(t, "commands", describeCommands(berth))

	assertBreaks(t, "commands", describeCommands(berth.printing("  status ", "  list   ")), "berth status")
	assertBreaks(t, "commands", describeCommands(berth.printing("--dry-run ", "--dryrun ")), "berth run --dry-run")
	assertBreaks(t, "commands", describeCommands(berth.printing("-w, ", "    ")), "--watch is also -w")
	assertBreaks(t, "commands", describeCommands(berth.printing("(default 5)", "(default 3)")), "--max-attempts")
	assertBreaks(t, "commands", describeCommands(berth.printing("--verify ", "--verify string ")), "--verify")
}

var (
	commandInHelp = regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z]`)
	flagInHelp    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)( \S+)?  +(.*)$`)
	defaultInHelp = regexp.MustCompile(`\(default (.*)\)$`)
)

func describeCommands(berth program) promises {
	described := promises{}
	help := berth("--help").Stdout
	describeFlags(described, "berth", help)
	for _, match := range commandInHelp.FindAllStringSubmatch(help, -1) {
		command := match[1]
		described.Insert("berth " + command)
		own, _, _ := strings.Cut(berth(command+" --help").Stdout, "Global Flags:")
		describeFlags(described, "berth "+command, own)
	}
	return described
}

func describeFlags(described promises, command, help string) {
	for _, match := range flagInHelp.FindAllStringSubmatch(help, -1) {
		short, flag, placeholder, usage := match[1], command+" "+match[2], strings.TrimSpace(match[3]), match[4]
		line := flag + " takes a value"
		switch placeholder {
		case "":
			line = flag + " is a switch"
		case "strings":
			line = flag + " takes a list"
		}
		if stated := defaultInHelp.FindStringSubmatch(usage); stated != nil {
			line += ", by default " + stated[1]
		}
		described.Insert(line)
		if short != "" {
			described.Insert(fmt.Sprint(flag, " is also ", short))
		}
	}
}
