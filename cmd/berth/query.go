package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/store"
)

func singular(kind store.KindSpec) string { return strings.ToLower(string(kind.Kind)) }

// nameableKinds lists the words for KIND in KIND/NAME.
func nameableKinds() []string {
	var words []string
	for _, k := range store.Kinds() {
		if k.Nameable {
			words = append(words, singular(k))
		}
	}
	slices.Sort(words)
	return words
}

// kindNamed reads KIND as kubectl does: singular, plural or short, in any case, with or without its group.
func kindNamed(word string) (store.Kind, bool) {
	word, _, _ = strings.Cut(strings.ToLower(word), ".")
	for _, k := range store.Kinds() {
		if k.Nameable && (word == singular(k) || word == k.Resource || slices.Contains(k.ShortNames, word)) {
			return k.Kind, true
		}
	}
	return "", false
}

// parseQuery reads no argument, KIND/NAME, or KIND and NAME.
func parseQuery(args ...string) (fsm.Query, error) {
	if len(args) == 0 {
		return fsm.Query{}, nil
	}
	text := strings.Join(args, "/")
	word, name, _ := strings.Cut(text, "/")
	if name == "" || strings.Contains(name, "/") {
		return fsm.Query{}, fmt.Errorf("%q is not KIND/NAME, such as cluster/mydb; a namespace goes in -n", strings.Join(args, " "))
	}
	kind, known := kindNamed(word)
	if !known {
		return fsm.Query{}, fmt.Errorf("berth follows no operations of the kind %q; use one of %s", word, strings.Join(nameableKinds(), ", "))
	}
	return fsm.Query{Kind: kind, Name: name}, nil
}
