package store

// Job is a Job.
type Job struct {
	Meta
	Labels Labels `json:"labels,omitempty"`
	Owner  *Owner `json:"owner,omitempty"`
	// Ended counts its pods that have succeeded or failed, those that the Job has yet to tally included.
	Ended int32 `json:"ended,omitempty"`
	// Finished is whether it has the condition Complete or Failed.
	Finished bool `json:"finished,omitempty"`
	Failed   bool `json:"failed,omitempty"`
	// Reason is the code of the condition Failed, such as BackoffLimitExceeded.
	Reason     string  `json:"reason,omitempty"`
	FinishedAt Seconds `json:"finishedAt,omitempty"`
	Suspended  bool    `json:"suspended,omitempty"`
	// StartsBackups marks the Job of a backup schedule's CronJob, which bears no label of KubeBlocks.
	StartsBackups bool `json:"startsBackups,omitempty"`
	// Active counts its pods that are pending or running.
	Active int32 `json:"active,omitempty"`
}

// Kind implements Fact.
func (*Job) Kind() Kind { return KindJob }

// Cluster names the KubeBlocks cluster that the Job is labelled with, if KubeBlocks manages or owns it.
func (j *Job) Cluster() string {
	if j.Labels.ManagedByKubeBlocks() || (j.Owner != nil && j.Owner.Kind.Spec().Custom) {
		return j.Labels.Get(LabelCluster)
	}
	return ""
}
