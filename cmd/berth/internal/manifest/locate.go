package manifest

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"unicode/utf8"

	yamlnodes "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

func locateInJSON(text []byte, e edit) (splice, bool) {
	start := 0
	for _, step := range e.path {
		offset, member, found := jsonMember(text, step)
		if !found {
			return splice{}, false
		}
		start, text = start+offset, member
	}
	return splice{start, start + len(text), quoted(e.to)}, true
}

// jsonMember returns the text of one member of an object or an array, and where it begins. Of a repeated key, the last counts.
func jsonMember(text []byte, step string) (offset int, member []byte, found bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	opening, _ := decoder.Token() // the text is valid
	for i := 0; decoder.More(); i++ {
		var key json.Token = strconv.Itoa(i)
		if opening == json.Delim('{') {
			key, _ = decoder.Token()
		}
		var raw json.RawMessage
		if decoder.Decode(&raw) != nil {
			break
		}
		if key == step {
			offset, member, found = int(decoder.InputOffset())-len(raw), raw, true
		}
	}
	return offset, member, found
}

var (
	// properties are a node's anchor and tag, which come before its value.
	properties = regexp.MustCompile(`^(?:[&!]\S*\s+)*`)
	lineBreak  = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)
	plainName  = regexp.MustCompile(`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`)
)

func locateInYAML(text []byte, e edit) (splice, bool) {
	var root yamlnodes.Node
	if yamlnodes.Unmarshal(text, &root) != nil || len(root.Content) == 0 {
		return splice{}, false
	}
	node := root.Content[0]
	for _, step := range e.path {
		if node = yamlMember(node, step); node == nil {
			return splice{}, false
		}
	}
	start, old, replacement := offsetOf(text, node), e.from, e.to
	if node.Kind == yamlnodes.AliasNode {
		old = "*" + node.Value
	} else {
		start += len(properties.Find(text[start:]))
	}
	if node.Style&^yamlnodes.TaggedStyle == 0 && !staysText(replacement) {
		replacement = quoted(replacement)
	}
	at := bytes.Index(text[start:], []byte(old))
	return splice{start + at, start + at + len(old), replacement}, at >= 0
}

// staysText reports whether YAML reads a name without quotes as that name, and not as a number or a truth value.
func staysText(name string) bool {
	read, err := yaml.YAMLToJSON([]byte(name))
	return plainName.MatchString(name) && err == nil && string(read) == quoted(name)
}

// yamlMember follows aliases and merge keys to one member of a mapping or a sequence, or returns nil.
func yamlMember(node *yamlnodes.Node, step string) *yamlnodes.Node {
	if node.Kind == yamlnodes.AliasNode {
		node = node.Alias
	}
	if node.Kind == yamlnodes.SequenceNode {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(node.Content) {
			return node.Content[i]
		}
		return nil
	}
	for i := len(node.Content) - 2; i >= 0; i -= 2 {
		key, value := node.Content[i], node.Content[i+1]
		if key.Value == step {
			return value
		}
		if key.Tag != "!!merge" {
			continue
		}
		merged := []*yamlnodes.Node{value}
		if value.Kind == yamlnodes.SequenceNode {
			merged = value.Content
		}
		for _, other := range merged {
			if member := yamlMember(other, step); member != nil {
				return member
			}
		}
	}
	return nil
}

// offsetOf turns a node's line and column, which counts characters, into bytes.
func offsetOf(text []byte, node *yamlnodes.Node) int {
	offset := 0
	if breaks := lineBreak.FindAllIndex(text, node.Line-1); len(breaks) > 0 {
		offset = breaks[len(breaks)-1][1]
	}
	for range node.Column - 1 {
		_, size := utf8.DecodeRune(text[offset:])
		offset += size
	}
	return offset
}
