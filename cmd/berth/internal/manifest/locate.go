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

// locator returns the function that finds an edit's place. It parses the document once, however many items a List has.
func (d *document) locator() func(edit) (splice, bool) {
	if d.isJSON {
		return (&jsonText{text: d.text, members: map[span]map[string]span{}}).locate
	}
	return parseYAML(d.text).locate
}

type span struct{ start, end int }

// jsonText is a valid document, with the members of those objects and arrays that have been looked into.
type jsonText struct {
	text    []byte
	members map[span]map[string]span
}

func (j *jsonText) locate(e edit) (splice, bool) {
	at, found := span{0, len(j.text)}, false
	for _, step := range e.path {
		if j.members[at] == nil {
			j.members[at] = j.membersOf(at)
		}
		if at, found = j.members[at][step]; !found {
			return splice{}, false
		}
	}
	return splice{at.start, at.end, quoted(e.value())}, true
}

// membersOf returns where each member of an object or an array stands. Of a repeated key, the last counts.
func (j *jsonText) membersOf(value span) map[string]span {
	members := map[string]span{}
	decoder := json.NewDecoder(bytes.NewReader(j.text[value.start:value.end]))
	opening, _ := decoder.Token() // the text is valid
	for i := 0; decoder.More(); i++ {
		key := strconv.Itoa(i)
		if opening == json.Delim('{') {
			token, _ := decoder.Token()
			key, _ = token.(string)
		}
		var raw json.RawMessage
		if decoder.Decode(&raw) != nil {
			break
		}
		end := value.start + int(decoder.InputOffset())
		members[key] = span{end - len(raw), end}
	}
	return members
}

var (
	// properties are a node's anchor and tag, which come before its value.
	properties = regexp.MustCompile(`^(?:[&!]\S*\s+)*`)
	lineBreak  = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)
	plainName  = regexp.MustCompile(`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`)
)

// yamlText is a document with its tree, which is empty if it cannot be parsed.
type yamlText struct {
	text []byte
	root yamlnodes.Node
	// lines holds where each line begins, and columns where each character does, for the lines that have been asked for.
	lines   []int
	columns map[int][]int
}

func parseYAML(text []byte) *yamlText {
	y := &yamlText{text: text, lines: []int{0}, columns: map[int][]int{}}
	if yamlnodes.Unmarshal(text, &y.root) != nil {
		y.root = yamlnodes.Node{}
	}
	for _, found := range lineBreak.FindAllIndex(text, -1) {
		y.lines = append(y.lines, found[1])
	}
	return y
}

func (y *yamlText) locate(e edit) (splice, bool) {
	if len(y.root.Content) == 0 {
		return splice{}, false
	}
	text, node := y.text, y.root.Content[0]
	for _, step := range e.path {
		if node = yamlMember(node, step); node == nil {
			return splice{}, false
		}
	}
	start, old, replacement := y.offsetOf(node), e.from, e.to
	if e.count != nil {
		old = node.Value
	}
	if node.Kind == yamlnodes.AliasNode {
		old = "*" + node.Value
	} else {
		start += len(properties.Find(text[start:]))
	}
	if e.count == nil && node.Style&^yamlnodes.TaggedStyle == 0 && !staysText(replacement) {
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
func (y *yamlText) offsetOf(node *yamlnodes.Node) int {
	line := min(node.Line, len(y.lines)) - 1
	columns := y.columns[line]
	if columns == nil {
		columns = []int{y.lines[line]}
	}
	for len(columns) < node.Column {
		offset := columns[len(columns)-1]
		_, size := utf8.DecodeRune(y.text[offset:])
		columns = append(columns, offset+size)
	}
	y.columns[line] = columns
	return columns[node.Column-1]
}
