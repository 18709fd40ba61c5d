package store

import (
	"slices"
	"strings"
)

// AnnotationFragile on a Cluster says that it is meant to be fragile: "true", or a list of the respects in which it is.
const AnnotationFragile = "berth/fragile"

// Fragility is a respect in which a database may be fragile.
type Fragility string

// The respects: it does not outlive a node or a zone, cannot be moved, or has no Backup that would restore.
const (
	FragileNode   Fragility = "node"
	FragileZone   Fragility = "zone"
	FragileMove   Fragility = "move"
	FragileBackup Fragility = "backup"
)

// ParseFragile reads the value of AnnotationFragile. A word that it does not know excuses nothing.
func ParseFragile(text string) []Fragility {
	var respects []Fragility
	words := strings.Fields(strings.ReplaceAll(text, ",", " "))
	for _, respect := range []Fragility{FragileNode, FragileZone, FragileMove, FragileBackup} {
		if text == "true" || slices.Contains(words, string(respect)) {
			respects = append(respects, respect)
		}
	}
	return respects
}

// Accepts reports whether a Cluster is meant to be fragile in one respect. One that need not outlive a node need not outlive a zone.
func (c *Cluster) Accepts(respect Fragility) bool {
	return slices.Contains(c.Fragile, respect) || respect == FragileZone && slices.Contains(c.Fragile, FragileNode)
}
