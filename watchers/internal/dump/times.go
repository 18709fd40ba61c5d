package dump

import "time"

// pastTimes are the fields that say when something happened. Others, such as a Backup's expiration or a pod's
// deletionTimestamp, can lie ahead.
var pastTimes = map[string]bool{
	"creationTimestamp": true, "time": true, "startTime": true, "endTime": true, "completionTime": true,
	"startTimestamp": true, "completionTimestamp": true, "startedAt": true, "finishedAt": true, "lastTimestamp": true,
	"lastTransitionTime": true, "lastHeartbeatTime": true, "lastProbeTime": true, "lastUpdateTime": true, "eventTime": true,
}

// usersFields hold whatever a user wrote, under any name.
var usersFields = map[string]bool{"spec": true, "data": true, "stringData": true, "labels": true, "annotations": true}

func (f *file) noteTimes(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			f.noteTimes(item)
		}
	case map[string]any:
		for key, field := range value {
			if pastTimes[key] {
				f.noteTime(field)
			} else if !usersFields[key] {
				f.noteTimes(field)
			}
		}
	}
}

func (f *file) noteTime(value any) {
	at, _ := value.(time.Time) // YAML decodes a time that is not quoted
	if text, isText := value.(string); isText {
		at, _ = time.Parse(time.RFC3339, text) // anything else gives the zero time
	}
	if at.After(f.newest) {
		f.newest = at.UTC()
	}
}
