package diagnose

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// repoRemedies is keyed by the reason of a BackupRepo's failed condition.
var repoRemedies = map[string]string{
	"StorageProviderNotFound":   "Correct spec.storageProviderRef, or install that StorageProvider.",
	"StorageProviderNotReady":   "Its StorageProvider is not ready. A CSI driver that is not installed is the usual cause.",
	"InvalidStorageProvider":    "Its StorageProvider does not support this spec.accessMethod.",
	"CredentialSecretNotFound":  "Create the Secret that spec.credential names.",
	"PrepareCSISecretFailed":    "Check spec.config and the Secret against what its StorageProvider asks for.",
	"PrepareStorageClassFailed": "Check spec.config against what its StorageProvider asks for.",
	"BadPVCTemplate":            "The claim template of its StorageProvider cannot be filled in from spec.config.",
	"PreCheckFailed": "A test Job could not write to the storage. Check the endpoint, the bucket and the credentials. " +
		"The condition PreCheckPassed holds the Job's log.",
}

// ExplainRepo says why a BackupRepo has failed.
func ExplainRepo(repo *store.BackupRepo) model.Plan {
	return model.Blocking(model.RepoFailed,
		model.Textf("BackupRepo %s has failed, so no Backup can be written to it or restored from it.", repo.Name)).
		Explain(model.NotScheduling, model.Textf("%s", LastWord(repo, repo.LastWord))).
		Also(model.Textf("%s", repoRemedies[repo.LastWord.Reason])).
		Also(model.Textf("Correct it in place, and KubeBlocks checks it again.")).Run(kubectl.Describe(repo))
}

// RepoTrouble says that the repository of a Backup is not Ready, and why; or is "".
func RepoTrouble(v *view.View, backup *store.Backup) string {
	repo := store.Get[*store.BackupRepo](v.Snap, "", backup.Repo)
	if repo == nil || repo.Phase == "Ready" {
		return ""
	}
	return strings.TrimSpace(fmt.Sprintf("Its BackupRepo %s is %s. %s", repo.Name, cmp.Or(repo.Phase, "new"), LastWord(repo, repo.LastWord)))
}

// WithJobLog points at the log of the first of some Jobs that has failed, if one has.
func WithJobLog(v *view.View, p model.Plan, jobs []*store.Job) model.Plan {
	job := lists.Find(jobs, func(job *store.Job) bool { return job.Failed })
	switch {
	case job == nil:
		return p
	case len(store.OwnedBy[*store.Pod](v.Snap, job.UID)) == 0:
		return p.Also(model.Textf("Job %s has failed, and no pod is left of it.", job.Name))
	}
	return p.Also(model.Textf("Job %s has failed, and its log says why.", job.Name)).
		Run(append(p.Commands, kubectl.On("logs", store.KeyOf(job), "--all-containers"))...)
}
