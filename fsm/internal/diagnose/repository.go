package diagnose

import (
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// ExplainRepo says why a BackupRepo has failed.
func ExplainRepo(repo *store.BackupRepo) model.Plan {
	return model.Blocking(model.RepoFailed, wording.RepoFailed{Repo: repo}).
		Explain(model.NotScheduling, LastWord(repo, repo.LastWord)).Also(wording.RepoRemedy{Repo: repo}).
		Also(wording.CorrectRepo).Run(kubectl.Describe(repo))
}

// RepoTrouble says that the repository of a Backup is not Ready, and why; or is nil.
func RepoTrouble(v *view.View, backup *store.Backup) model.Phrase {
	repo := store.Get[*store.BackupRepo](v.Snap, "", backup.Repo)
	if repo == nil || repo.Phase == "Ready" {
		return nil
	}
	return model.Phrases{wording.RepoNotReady{Repo: repo}, LastWord(repo, repo.LastWord)}
}

// WithJobLog points at the log of the first of some Jobs that has failed, if one has.
func WithJobLog(v *view.View, p model.Plan, jobs []*store.Job) model.Plan {
	job := lists.Find(jobs, func(job *store.Job) bool { return job.Failed })
	switch {
	case job == nil:
		return p
	case len(store.OwnedBy[*store.Pod](v.Snap, job.UID)) == 0:
		return p.Also(wording.FailedJob{Job: job})
	}
	return p.Also(wording.FailedJob{Job: job, HasPod: true}).
		Run(append(p.Commands, kubectl.On("logs", store.KeyOf(job), "--all-containers"))...)
}
