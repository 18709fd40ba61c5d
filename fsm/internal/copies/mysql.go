package copies

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// mySQL fills a replica only by replaying binlogs, which the primary keeps for some days.
var mySQL = &DatabaseEngine{
	Name: "MySQL", kinds: []string{"mysql"}, container: "mysql",
	question: "mysql-ask", read: readMySQL, lagsBy: wording.InTransactions,
	BackupMethod: "xtrabackup",
	// A Backup is taken from a standby, which may lag.
	catchesUpFrom: func(primary model.Answer, backup *store.Backup, lag time.Duration) bool {
		return primary.LogsSince != 0 && !backup.Created.Time().Add(-lag).Before(primary.LogsSince.Time())
	},
	InPlace: wording.MySQLInPlace,
}

func readMySQL(output string) model.Answer {
	var server struct {
		ID, Executed, GTIDs                            string
		ReadOnly, Purged, Receiving, Applying, Grouped int
	}
	fields := fieldsOf(output)
	if json.Unmarshal([]byte(fields["server"]), &server) != nil || !isIdentifier(server.ID) {
		return model.Answer{Fault: FaultOf(output)}
	}
	writes, count, readable := readGTIDs(server.Executed)
	if server.GTIDs != "ON" || !readable {
		return model.Answer{Fault: wording.NoGTIDs.String()}
	}
	a := model.Answer{Server: server.ID, Position: count, Writes: writes}
	a.Primary = server.ReadOnly == 0 && (server.Receiving == 0 || server.Grouped > 0)
	a.Following = !a.Primary && server.Receiving > 0 && server.Applying > 0
	since, _ := strconv.ParseInt(fields["since"], 10, 64) // without it, no Backup is shown to be recent enough
	if a.LogsSince = store.Seconds(since); server.Purged == 0 {
		a.LogsSince = 1
	}
	return a
}

var (
	isSource   = regexp.MustCompile(`^[0-9a-f-]{36}$`).MatchString
	isTag      = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,31}$`).MatchString
	isInterval = regexp.MustCompile(`^([0-9]{1,18})(?:-([0-9]{1,18}))?$`)
)

// readGTIDs reads a set such as "UUID:1-5:7,UUID:tag:1-3", whose intervals MySQL has merged.
func readGTIDs(set string) (writes []model.Writes, count uint64, readable bool) {
	for entry := range strings.FieldsFuncSeq(set, func(r rune) bool { return r == ',' }) {
		parts := strings.Split(entry, ":")
		if !isSource(parts[0]) {
			return nil, 0, false
		}
		source := parts[0]
		for _, part := range parts[1:] {
			switch bounds := isInterval.FindStringSubmatch(part); {
			case bounds != nil:
				first, _ := strconv.ParseUint(bounds[1], 10, 64) // the pattern bounds them
				last, _ := strconv.ParseUint(bounds[2], 10, 64)
				last = max(first, last)
				writes, count = append(writes, model.Writes{Source: source, First: first, Last: last}), count+last-first+1
			case isTag(part):
				source = parts[0] + ":" + part
			default:
				return nil, 0, false
			}
		}
	}
	return writes, count, true
}

// holdsAll is the test that a count cannot make: a replica may have transactions that its primary never had.
func holdsAll(held, wanted []model.Writes) bool {
	return !slices.ContainsFunc(wanted, func(w model.Writes) bool {
		return !slices.ContainsFunc(held, func(h model.Writes) bool { return h.Source == w.Source && h.First <= w.First && w.Last <= h.Last })
	})
}
