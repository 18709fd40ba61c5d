package check

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/forecast"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// checkRestore finds what is wrong with the Backups that a Cluster's new components are to restore.
func (c *Checker) checkRestore(f *Forecast, s *kubeblocks.Submission) {
	cluster := s.Cluster
	if cluster.RestoreUnreadable {
		f.add(finding(Sticks, model.RestoreUnreadable, wording.RestoreAnnotationMalformed))
	}
	if cluster.Populates != nil && len(s.Present) == 0 {
		doubtUnreadTime(f, c.usableBackup(f, *cluster.Populates, cluster.Namespace, Sticks))
	}
	for _, name := range slices.Sorted(maps.Keys(cluster.Restoring)) {
		part := kubeblocks.PartNamed(cluster, name)
		if part.Name == "" {
			f.add(finding(Fails, model.DataNotRestored, wording.RestoreOfNoPart{Part: name}).
				also(wording.ClusterHasParts{Parts: partNames(cluster.Parts)}))
			continue
		}
		if slices.ContainsFunc(s.Present, func(present *store.Component) bool { return present.Part() == name }) {
			f.note(wording.NotRestoredAgain{Part: name})
			continue
		}
		if backup := c.usableBackup(f, cluster.Restoring[name], cluster.Namespace, Sticks); backup != nil {
			c.checkPointInTime(f, backup, cluster.RestoringTo[name], cluster.Namespace)
			c.checkBackupFits(f, backup, part)
			c.checkSameEngine(f, backup, cluster, part)
			c.checkFilledVolumes(f, s, backup, part)
		}
	}
}

func partNames(parts []store.Part) []string {
	return lists.Map(parts, func(part store.Part) string { return part.Name })
}

// usableBackup returns a Backup that can be restored in a namespace. Otherwise it adds a finding, with the given ending
// if the Backup itself is at fault.
func (c *Checker) usableBackup(f *Forecast, key store.Key, namespace string, ending Ending) *store.Backup {
	snap := c.view.Snap
	backup, exists := snap.Get(key).(*store.Backup)
	switch {
	case !exists:
		f.add(c.unlessUnlisted(store.KindBackup, finding(ending, model.BackupUnusable, wording.DoesNotExist{Object: key})))
		return nil
	case backup.Deleting:
		f.add(finding(ending, model.BackupUnusable, wording.BackupBeingDeleted{Object: key}))
		return nil
	case backup.Phase != kubeblocks.Completed && !backup.Continuous:
		f.add(finding(ending, model.BackupUnusable, wording.BackupNotCompleted{Object: key, Phase: backup.Phase}))
		return nil
	}
	switch repo := store.Get[*store.BackupRepo](snap, "", backup.Repo); {
	case backup.Repo == "":
	case repo == nil:
		f.add(c.missing(Sticks, store.Key{Kind: store.KindBackupRepo, Name: backup.Repo}))
	case repo.Phase != "Ready":
		f.add(finding(Sticks, model.BackupUnusable, wording.BackupInUnreadyRepo{Repo: repo, Backup: backup}))
	}
	switch {
	case backup.ActionSet == "" || store.Get[*store.ActionSet](snap, "", backup.ActionSet) != nil:
	case kubeblocks.Sees[*store.ActionSet](snap):
		f.add(finding(Sticks, notFound, wording.NoSuchActionSet{ActionSet: backup.ActionSet, Backup: backup}))
	default:
		f.note(wording.ActionSetsUnseen)
	}
	if backup.RepoClaim != "" && backup.Namespace != namespace && store.Get[*store.Claim](snap, namespace, backup.RepoClaim) == nil {
		f.add(finding(CannotTell, model.FactsMissing, wording.RepoHasNoClaimYet{Backup: backup, Namespace: namespace}))
	}
	if o := kubeblocks.MissingParent(snap, backup); o != nil {
		f.add(objected(Fails, o))
	}
	return backup
}

// loading checks the Job that loads a Backup into a database once that is up. It has only the database's tolerations.
func (c *Checker) loading(s *kubeblocks.Submission, q forecast.Question) []Finding {
	judged := map[string]bool{}
	for _, g := range s.Groups {
		part := g.Component.Part()
		backup := s.Fills[part]
		if backup == nil || !g.Planned || judged[part] {
			continue
		}
		judged[part] = true
		actions := store.Get[*store.ActionSet](c.view.Snap, "", backup.ActionSet)
		if actions == nil || !actions.Loads {
			continue
		}
		name := wording.LoadingJob{Backup: backup}
		job := &store.Pod{Meta: store.Meta{Namespace: s.Cluster.Namespace, Name: name.String()}, Spec: new(store.PodSpec)}
		job.Spec.Tolerations, job.Claims = g.Policy.Tolerations, kubeblocks.RepoClaims(c.view.Snap, backup, job.Namespace)
		if actions.LoadsBeside {
			if found := c.loadingBeside(q, job, name, part); found != nil {
				return found
			}
		} else if fits := c.view.Fits(q.World, job); !fits.Any() {
			return []Finding{finding(Sticks, model.RestoreWouldNotFit,
				wording.LoadingHasNoNode{Job: name, Obstacles: diagnose.Obstacles(job.Namespace, fits)})}
		}
	}
	return nil
}

// loadingBeside covers a Job that selects, as a hostname, the name of the node of whichever replica becomes the primary.
func (c *Checker) loadingBeside(q forecast.Question, job *store.Pod, name wording.LoadingJob, part string) []Finding {
	objections := map[string]model.Phrase{}
	var hostnames []string
	for _, fit := range c.view.Fits(q.World, job) {
		if blockers := lists.Filter(fit.Blockers, view.RulesOut); len(blockers) > 0 {
			objections[fit.Node.Name] = diagnose.Objection(job.Namespace, placement.Fit{Blockers: blockers})
		} else if fit.Node.Hostname() != fit.Node.Name {
			objections[fit.Node.Name], hostnames = wording.HostnameIsNotName, append(hostnames, fit.Node.Hostname())
		}
	}
	if len(objections) == 0 {
		return nil
	}
	if q = q.FollowedBy(job); len(hostnames) > 0 {
		q = q.FollowedBy(job, avoiding(job, hostnames))
	}
	stranded := func(end *forecast.Completion) *store.Pod {
		return lists.Find(end.Databases, func(pod *store.Pod) bool {
			return kubeblocks.PartOf(pod.Labels) == part && objections[pod.Node] != nil
		})
	}
	end, decided := forecast.Find(c.view, q, true, func(end *forecast.Completion) bool { return stranded(end) != nil })
	if !decided {
		return []Finding{tooLarge(q)}
	}
	if end == nil {
		return nil
	}
	pod := stranded(end)
	found := finding(Sticks, model.RestoreWouldNotFit,
		wording.LoadingBarredFromPrimary{Job: name, Node: pod.Node, Pod: pod.Name, Why: objections[pod.Node]})
	return []Finding{found.byChance(end.Bindings)}
}

// avoiding returns a pod that tells the nodes with some hostnames from the rest.
func avoiding(pod *store.Pod, hostnames []string) *store.Pod {
	others := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpNotIn, Values: hostnames}
	nodes := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{others}}}}
	return view.WithSpec(pod, func(spec *store.PodSpec) {
		spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: nodes}}
	})
}
