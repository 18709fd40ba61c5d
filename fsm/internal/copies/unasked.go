package copies

// unasked holds, by serviceKind, why berth moves no replica of an engine that it knows, and what a person can do.
var unasked = map[string]string{
	"zookeeper": "berth cannot ask ZooKeeper which servers hold the data. A server that is rebuilt in place keeps its ID and copies " +
		"from the leader. Check with the command srvr that the others are a leader and its followers at the same Zxid.",
	"clickhouse-keeper": "berth cannot ask ClickHouse Keeper which servers hold the data. Check with the command mntr that the others " +
		"are a leader and its synced followers.",
	"kafka": "berth cannot ask Kafka which brokers hold the data, and by default a partition is on one broker alone. Check with " +
		"kafka-topics.sh --describe that each partition of this broker has another in Isr, and reassign those that have none.",
	"kafka-controller": "berth cannot ask Kafka's controllers which of them hold the metadata. Check with kafka-metadata-quorum.sh " +
		"that the others are a majority, with no lag.",
}

// vouchedFor stands for an engine outside the table whose owner has given their word for Ready and the role label.
var vouchedFor = &DatabaseEngine{Name: "this engine"}

// vouchedInPlace is vouchedFor for one of the unasked, each of which numbers its servers by their pods.
var vouchedInPlace = &DatabaseEngine{
	Name: "this engine", Votes: true, NoSpare: true,
	InPlace: "Scaling this engine would change which of its servers vote, so the replica is rebuilt in place.",
}
