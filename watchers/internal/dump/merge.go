package dump

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/berth/berth/store"
)

func merge(files []*file) *Dump {
	dump := new(Dump)
	var objects []object
	for _, f := range files {
		objects = append(objects, f.objects...)
		dump.Warnings = append(dump.Warnings, f.warnings...)
		if f.newest.After(dump.Newest) {
			dump.Newest = f.newest
		}
		for _, h := range f.headers {
			dump.Listed, dump.Forbidden = append(dump.Listed, h.Listed...), append(dump.Forbidden, h.Forbidden...)
		}
		dump.CutShort = dump.CutShort || f.cutShort
		dump.PendingLeftOut += f.malformedPending
	}
	dump.Forbidden = slices.DeleteFunc(dump.Forbidden, func(kind store.Kind) bool {
		return kind.Spec().Kind == "" || slices.Contains(dump.Listed, kind)
	})
	facts, disagreements := latestCopies(objects)
	// They come first, since only so many warnings are shown.
	dump.Facts, dump.Warnings = facts, append(disagreements, dump.Warnings...)
	dump.Incomplete = incompleteness(files, facts)
	return dump
}

// latestCopies keeps the copy of each object with the highest version, and of equals the one that was read last.
// It returns a warning for each pair of files that disagree.
func latestCopies(objects []object) (facts []store.Fact, warnings []string) {
	slices.SortStableFunc(objects, func(a, b object) int {
		x, y := store.KeyOf(a.fact), store.KeyOf(b.fact)
		byKey := cmp.Or(cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name))
		return cmp.Or(byKey, cmp.Compare(a.version, b.version))
	})
	warned := map[[2]*file]bool{}
	for i, older := range objects {
		if i+1 == len(objects) || store.KeyOf(objects[i+1].fact) != store.KeyOf(older.fact) {
			facts = append(facts, older.fact)
			continue
		}
		newer := objects[i+1]
		if pair := [2]*file{older.file, newer.file}; !warned[pair] && differ(older, newer) {
			warned[pair], warned[[2]*file{newer.file, older.file}] = true, true
			warnings = append(warnings, disagreement(older, newer))
		}
	}
	return facts, warnings
}

// differ counts a change of version alone: it shows that the files are of different moments.
func differ(older, newer object) bool {
	return (older.version != 0 && older.version != newer.version) || !reflect.DeepEqual(older.fact, newer.fact)
}

func disagreement(older, newer object) string {
	who := older.file.name + " and " + newer.file.name
	if older.file == newer.file {
		who = "two parts of " + older.file.name
	}
	return fmt.Sprintf("%s disagree: they hold %q at different versions. berth takes the later copy of each object, "+
		"but what was deleted in between will seem to exist still. Use one dump, taken at one time", who, store.KeyOf(older.fact))
}

func incompleteness(files []*file, facts []store.Fact) error {
	hasPods := slices.ContainsFunc(facts, func(f store.Fact) bool { return f.Kind() == store.KindPod })
	for _, f := range files {
		switch {
		case f.cutShort:
			return fmt.Errorf("%s was cut off; copy it again, or take a new one with berth dump", f.name)
		case f.malformedPods > 0 && !hasPods:
			return fmt.Errorf("every pod in %s was left out as malformed; take a new dump with berth dump", f.name)
		case f.endsMidLine:
			return fmt.Errorf("%s ends in the middle of a line, so it may have been cut off; if it is whole, end it with a line break", f.name)
		}
	}
	return nil
}
