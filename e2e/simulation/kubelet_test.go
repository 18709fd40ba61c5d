package simulation

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/store"
)

// slowStart outlasts every injected delay and every wait for the cap on repairs a minute.
const slowStart = 20 * time.Minute

// kubelets is how the nodes behave in one run.
type kubelets struct {
	pace, startTime, workTime, stopTime time.Duration
	// fullDisk is a node on which no volume can be made.
	fullDisk string
}

// purpose is what a pod is for.
type purpose int

const (
	bystander purpose = iota
	database
	jobPod
	rebuildHelper
)

type podTruth struct {
	purpose purpose
	// accidental reports whether a pod that repels this one does so under a rule that nobody meant for it.
	accidental func(other *store.Pod) bool
	// lendable is whether the workload that the pod serves tolerates the nodes' taint.
	lendable bool
	// slow delays its start for longer than berth could need.
	slow bool
	// fails makes it fail once it runs.
	fails bool

	// leads is whether the engine takes it for its primary, whatever its label says.
	leads bool

	assumed string
	boundAt version
	// running and worked come before the kubelet reports them.
	admitted, byBerth, running, worked bool
}

type jobTruth struct {
	pod      store.Pod
	truth    podTruth
	failures int
	made     int
}

func (w *world) startNodes() {
	w.kubelets = kubelets{
		pace: w.somePace(), startTime: pick(w, 100*time.Millisecond, time.Second, 10*time.Second),
		workTime: pick(w, time.Second, 20*time.Second), stopTime: pick(w, 20*time.Millisecond, time.Second, 30*time.Second),
	}
	w.startController(func() bool { return anyOf(w, all[*store.Pod](w), w.schedule) })
	w.startController(func() bool { return anyOf(w, all[*store.Claim](w), w.provision) })
}

func (w *world) addPod(pod store.Pod, truth podTruth) *store.Pod {
	pod.Spec = w.admitPod(nil, pod, truth)
	if pod.Phase = corev1.PodPending; pod.Node != "" {
		pod.Phase, pod.Started, truth.admitted, truth.running = corev1.PodRunning, true, true, true
	}
	made := create(w, &pod)
	w.pods[made.UID] = &truth
	return made
}

// later acts on a pod after a delay, if that incarnation still exists.
func (w *world) later(pod *store.Pod, delay time.Duration, do func(*store.Pod)) {
	w.after(delay, func() {
		if now := get[*store.Pod](w, pod.Name); now != nil && now.UID == pod.UID {
			do(now)
		}
	})
}

// bind checks nothing, like the API server. The kubelet then checks the room.
func (w *world) bind(pod *store.Pod, node string) bool {
	edit(w, pod, func(p *store.Pod) { p.Node, p.Unschedulable = node, false })
	w.pods[pod.UID].boundAt = w.latest
	if w.rebuild != nil {
		w.rebuild.noteBound(pod, node)
	}
	w.later(pod, w.upTo(2*w.kubelets.pace), w.admit)
	return true
}

func (w *world) admit(pod *store.Pod) {
	truth := w.pods[pod.UID]
	admitted := func(p *store.Pod) string {
		if w.pods[p.UID].admitted {
			return placed(p)
		}
		return ""
	}
	if !w.hasRoom(pod, get[*store.Node](w, pod.Node), admitted) {
		w.checkRejection(pod)
		edit(w, pod, func(p *store.Pod) { p.Phase = corev1.PodFailed })
		return
	}
	truth.admitted = true
	delay := w.upTo(2 * w.kubelets.startTime)
	if truth.slow {
		delay = slowStart
	}
	w.later(pod, delay, func(pod *store.Pod) {
		if truth.running = !pod.Deleting; truth.running {
			w.later(pod, w.upTo(2*w.kubelets.pace), w.reportStart)
		}
	})
}

func (w *world) reportStart(pod *store.Pod) {
	truth := w.pods[pod.UID]
	edit(w, pod, func(p *store.Pod) { p.Phase, p.Started = corev1.PodRunning, true })
	if truth.purpose == bystander {
		return
	}
	w.later(pod, w.upTo(2*w.kubelets.workTime), func(pod *store.Pod) {
		switch {
		case pod.Deleting:
		case truth.purpose == database && w.data != nil:
			truth.worked = true
			w.wakeControllers()
		case truth.purpose == database:
			w.setReady(pod, true)
		case truth.fails:
			w.setBack(podRetried)
			edit(w, pod, func(p *store.Pod) { p.Phase = corev1.PodFailed })
		case pod.HeldOpen:
			truth.worked = true
			w.wakeControllers()
		default:
			truth.worked = true
			edit(w, pod, func(p *store.Pod) { p.Phase = corev1.PodSucceeded })
		}
	})
}

func (w *world) setReady(pod *store.Pod, ready bool) bool {
	return edit(w, pod, func(p *store.Pod) {
		p.Ready, p.ReadySince = ready, 0
		if ready {
			p.ReadySince = w.second()
		}
	})
}

// startJobs starts the Job controller and the garbage collector.
func (w *world) startJobs() {
	w.startController(func() bool { return anyOf(w, all[*store.Job](w), w.runJob) })
	w.startController(func() bool {
		return anyOf(w, all[*store.Pod](w), func(pod *store.Pod) bool {
			return w.pods[pod.UID].purpose == jobPod && w.jobOf(pod) == nil && w.deletePod(pod)
		})
	})
}

func (w *world) addJob(name string, owner *store.Owner, truth jobTruth) bool {
	truth.truth.purpose = jobPod
	job, template := store.Job{Meta: store.Meta{Namespace: truth.pod.Namespace, Name: name}, Labels: truth.pod.Labels, Owner: owner}, truth.pod
	template.Name, template.Owner = name, ownerOf(&job)
	truth.pod.Spec = w.admitPod(new(job), template, truth.truth)
	w.jobs[create(w, &job).UID] = &truth
	return true
}

func (w *world) jobOf(pod *store.Pod) *store.Job {
	if job := get[*store.Job](w, pod.Owner.Name); job != nil && job.UID == pod.Owner.UID {
		return job
	}
	return nil
}

func (w *world) podsOf(owner store.Fact) []*store.Pod {
	uid := owner.Metadata().UID
	return where(all[*store.Pod](w), func(p *store.Pod) bool { return p.Owner != nil && p.Owner.UID == uid })
}

func (w *world) runJob(job *store.Job) bool {
	pods := w.podsOf(job)
	ended := where(pods, (*store.Pod).Finished)
	switch {
	case job.Finished:
		return false
	case int(job.Ended) != len(ended):
		return edit(w, job, func(j *store.Job) { j.Ended = int32(len(ended)) })
	case slices.ContainsFunc(ended, func(p *store.Pod) bool { return p.Phase == corev1.PodSucceeded }):
		return edit(w, job, func(j *store.Job) { j.Finished = true })
	case len(pods) > len(ended):
		return false
	}
	template := w.jobs[job.UID]
	pod, truth := template.pod, template.truth
	pod.Name, pod.Owner = fmt.Sprintf("%s-%s-%d", job.Name, job.UID[5:8], template.made), ownerOf(job)
	truth.fails = template.made < template.failures
	template.made++
	w.addPod(pod, truth)
	return true
}
