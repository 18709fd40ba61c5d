package copies

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
)

// postgreSQL runs under Patroni. It is Ready once it accepts connections, however far behind it is.
var postgreSQL = &DatabaseEngine{
	Name: "PostgreSQL", kinds: []string{"postgresql"}, container: "postgresql",
	question: "postgresql-ask", read: readPostgreSQL,
	setPriority: "postgresql-set-nofailover", barred: "true",
	handOver: func(_ Group, from, to Replica) (string, []string) {
		return "postgresql-hand-over", []string{from.Pod.Name, to.Pod.Name}
	},
}

func readPostgreSQL(output string) model.Answer {
	var patroni struct {
		State, Role string
		// Unlocked is whether no member holds the leader's lock.
		Unlocked bool `json:"cluster_unlocked"`
		Tags     struct{ NoFailover bool }
	}
	var server struct {
		System, Receiver string
		Recovering       *bool
		Timeline         uint32
		Position         uint64
	}
	fields := fieldsOf(output)
	if json.Unmarshal([]byte(fields["patroni"]), &patroni) != nil || patroni.State == "" {
		return model.Answer{Fault: wording.PatroniSilent.String()}
	}
	a := model.Answer{Barred: patroni.Tags.NoFailover, Priority: strconv.FormatBool(patroni.Tags.NoFailover)}
	if _, stopped := fields["kibibytes"]; stopped && (patroni.State != "running" || strings.Contains(output, "the database system is")) {
		a.Filling, a.Copied = true, sizeIn(fields)
		return a
	}
	if json.Unmarshal([]byte(fields["server"]), &server) != nil || server.Recovering == nil || !isIdentifier(server.System) {
		return model.Answer{Fault: FaultOf(output)}
	}
	a.History, a.Position = fmt.Sprintf("%s/%d", server.System, server.Timeline), server.Position
	a.Primary, a.Following = !*server.Recovering, *server.Recovering && server.Receiver == "streaming"
	if a.Primary && (patroni.Unlocked || patroni.Role != "master" && patroni.Role != "primary") {
		return model.Answer{Fault: wording.PatroniDisagrees.String()}
	}
	return a
}
