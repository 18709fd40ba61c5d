package copies

import (
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
)

// unasked holds, by serviceKind, why berth moves no replica of an engine that it knows, and what a person can do.
var unasked = map[string]model.Phrase{
	"zookeeper":         wording.ZooKeeperUnasked,
	"clickhouse-keeper": wording.KeeperUnasked,
	"kafka":             wording.KafkaUnasked,
	"kafka-controller":  wording.KafkaControllersUnasked,
}

// vouchedFor stands for an engine outside the table whose owner has given their word for Ready and the role label.
var vouchedFor = &DatabaseEngine{Name: "this engine"}

// vouchedInPlace is vouchedFor for one of the unasked, each of which numbers its servers by their pods.
var vouchedInPlace = &DatabaseEngine{
	Name: "this engine", Votes: true, NoSpare: true,
	InPlace: wording.VotersInPlace,
}
