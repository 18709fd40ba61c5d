package report

import (
	"slices"
	"strings"

	"github.com/berth/berth/store"
)

func singular(kind store.KindSpec) string { return strings.ToLower(string(kind.Kind)) }

// NameableKinds lists the words for KIND in KIND/NAME.
func NameableKinds() []string {
	var words []string
	for _, k := range store.Kinds() {
		if k.Nameable {
			words = append(words, singular(k))
		}
	}
	slices.Sort(words)
	return words
}

// KindNamed reads KIND as kubectl does: singular, plural or short, in any case, with or without its group.
func KindNamed(word string) (store.Kind, bool) {
	word, _, _ = strings.Cut(strings.ToLower(word), ".")
	for _, k := range store.Kinds() {
		if k.Nameable && (word == singular(k) || word == k.Resource || slices.Contains(k.ShortNames, word)) {
			return k.Kind, true
		}
	}
	return "", false
}

// Namespaced reports whether the objects of a kind live in namespaces.
func Namespaced(kind store.Kind) bool { return kind.Spec().Namespaced }
