package copies

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
)

// mongoDB is a replica set. It has no readiness probe, and elects no member that has yet to make its first copy.
var mongoDB = &DatabaseEngine{
	Name: "MongoDB", kinds: []string{"mongodb"}, container: "mongodb",
	question: "mongodb-ask", read: readMongoDB, lagsBy: wording.Unmeasured,
	Votes: true,
}

func readMongoDB(output string) model.Answer {
	const primary, secondary = 1, 2
	var member struct {
		Set            string
		Term           uint64
		ID, State      int
		Source         bool
		Seconds, Count uint32
		Voters         []int
	}
	fields := fieldsOf(output)
	if fields["filling"] == "yes" {
		return model.Answer{Filling: true, Copied: sizeIn(fields)}
	}
	if json.Unmarshal([]byte(fields["member"]), &member) != nil || !isIdentifier(member.Set) || member.Seconds == 0 {
		return model.Answer{Fault: FaultOf(output)}
	}
	a := model.Answer{
		Server: strconv.Itoa(member.ID), Primary: member.State == primary, Following: member.State == secondary && member.Source,
		History: fmt.Sprintf("%s/%d", member.Set, member.Term), Position: uint64(member.Seconds)<<32 | uint64(member.Count),
	}
	if a.Primary {
		a.Watch = &model.Watch{Primary: a.Server}
		for _, voter := range member.Voters {
			if voter != member.ID {
				a.Watch.Peers = append(a.Watch.Peers, model.Watched{Server: strconv.Itoa(voter)})
			}
		}
	}
	return a
}
