// Package message decides what berth keeps of the free text in an Event or a condition.
//
// Such text can quote a command line, an env value, a hook's output or a whole object, and no search for secrets finds
// them all. So nothing is kept but phrases whose wording is known, and whose blanks take only a name, a code or a number.
package message

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

const (
	// MaxLength is the most bytes that Keep returns.
	MaxLength = 256
	// maxRead bounds the work on one message. What explains a failure comes early.
	maxRead   = 2048
	separator = "; "
)

// Keep returns the known phrases of a message, in their order. Given its own result, it returns that again.
func Keep(text string) string {
	text = text[:min(len(text), maxRead)]
	var kept []string
	end, length := 0, -len(separator)
	for _, match := range matchesIn(text) {
		if match.start < end {
			continue
		}
		end = match.end
		if phrase := text[match.start:match.end]; !slices.Contains(kept, phrase) && length+len(separator)+len(phrase) <= MaxLength {
			kept = append(kept, phrase)
			length += len(separator) + len(phrase)
		}
		if match.last {
			break
		}
	}
	// Join would return a lone phrase as it is, and so keep the whole message in memory.
	return strings.Clone(strings.Join(kept, separator))
}

type match struct {
	start, end int
	last       bool
}

// matchesIn sorts by position, and puts the longer of two matches at one position first.
func matchesIn(text string) []match {
	if text == "" {
		return nil
	}
	var matches []match
	for _, phrase := range phrases() {
		if !strings.Contains(text, phrase.literal) {
			continue
		}
		for _, span := range phrase.pattern.FindAllStringIndex(text, -1) {
			matches = append(matches, match{start: span[0], end: span[1], last: phrase.last})
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end)) })
	return matches
}

var (
	wholeCode  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]{0,63}$`)
	wholeImage = regexp.MustCompile(`^` + image + `$`)
)

// Code returns a reason if it is one word, as Kubernetes asks, and otherwise "". Some controllers put a sentence there.
func Code(reason string) string {
	if wholeCode.MatchString(reason) {
		return reason
	}
	return ""
}

// Image returns a well-formed image reference, and otherwise "". A malformed one may be a URL with a password.
func Image(reference string) string {
	if len(reference) <= MaxLength && wholeImage.MatchString(reference) {
		return reference
	}
	return ""
}
