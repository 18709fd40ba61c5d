// Package lists has the few functions on slices that the standard library lacks.
package lists

import "slices"

// Find returns the first element that matches, or the zero value.
func Find[T any](list []T, matches func(T) bool) T {
	if at := slices.IndexFunc(list, matches); at >= 0 {
		return list[at]
	}
	var none T
	return none
}

// Filter returns the elements that match, in a new slice.
func Filter[T any](list []T, matches func(T) bool) []T {
	var kept []T
	for _, element := range list {
		if matches(element) {
			kept = append(kept, element)
		}
	}
	return kept
}

// Every reports whether all elements match.
func Every[T any](list []T, matches func(T) bool) bool {
	return !slices.ContainsFunc(list, func(element T) bool { return !matches(element) })
}

// Map converts each element.
func Map[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, element := range list {
		converted[i] = convert(element)
	}
	return converted
}

// First returns at most count elements from the front.
func First[S ~[]T, T any](list S, count int) S { return list[:min(len(list), count)] }

// SortedUnique returns each name once, in order.
func SortedUnique(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
