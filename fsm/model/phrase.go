package model

import "strings"

// Phrase is something that berth has found, as a value that can put itself into words. Package wording has them.
// nil says nothing. A phrase may hold a slice, so compare one only with nil, and tell them apart by type.
type Phrase interface{ String() string }

// Say words a phrase, which may be nil.
func Say(p Phrase) string {
	if p == nil {
		return ""
	}
	return p.String()
}

// Phrases is sentences in a row, any of which may be nil.
type Phrases []Phrase

func (all Phrases) String() (text string) {
	for i, p := range all {
		if i == 0 {
			text = Say(p)
		} else {
			text = strings.TrimSpace(text + " " + Say(p))
		}
	}
	return text
}

type verbatim string

func (v verbatim) String() string { return string(v) }

// Verbatim takes back text that was worded earlier and stored, as in a move's record. It is nil for "".
func Verbatim(text string) Phrase {
	if text == "" {
		return nil
	}
	return verbatim(text)
}

// promise is the advice of a repair.
type promise struct{ how Phrase }

func (p promise) String() string { return "berth will " + p.how.String() + "." }
