package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const PolicyAwaited Fixed = "the Cluster's new policy to reach its Component and InstanceSet, which on KubeBlocks 0.9.1 it never does"
const InheritanceUnproven Fixed = "berth cannot prove that the rule was inherited, so it takes it to be intended."
const CorrectRuleIfUnmeant Fixed = "If it is not, correct it, and berth does the rest."
const PatchWhenAffordable Fixed = "Apply the patch when you can afford that, and berth does the rest."
const CorrectRuleThenDelete Fixed = "Correct the rule, and delete the pod once its InstanceSet shows that."

type RuleCopied struct{ Backup *store.Backup }

func (f RuleCopied) String() string {
	return fmt.Sprintf("The rule was copied from Cluster %s/%s, along with its Backup %s.", f.Backup.Source.Namespace, f.Backup.Source.Name,
		f.Backup.Name)
}

// RewriteRules is how a restore is rid of inherited rules: whether berth Edits the Cluster first, and Places pods afterwards.
type RewriteRules struct {
	Cluster       *store.Cluster
	Edits, Places bool
}

func (f RewriteRules) String() string {
	return when(f.Edits, "change the selectors of Cluster "+f.Cluster.Name+" to its own name, then ") +
		"replace the Restores and pods that were made with the old rule and never started" +
		when(f.Places, ", then place the restore pods that avoid each other")
}

type RenamingIsNoHelp struct{ Why model.Phrase }

func (f RenamingIsNoHelp) String() string {
	return fmt.Sprintf("Do not just rename the rule, because %s.", f.Why)
}

type RuleNotInSource struct {
	Cluster *store.Cluster
	Path    string
	Backup  *store.Backup
}

func (f RuleNotInSource) String() string {
	return fmt.Sprintf("The rule is in Cluster %s, at %s. The copy of the source in Backup %s has no such rule there.", f.Cluster.Name, f.Path,
		f.Backup.Name)
}

type WouldRollPod struct{ Pod *store.Pod }

func (f WouldRollPod) String() string {
	return fmt.Sprintf("berth does not correct the rule, because pod %s has the same rule and is already on %s, and KubeBlocks would "+
		"restart it.", f.Pod.Name, f.Pod.Node)
}
